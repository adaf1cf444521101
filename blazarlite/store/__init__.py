"""The database, the ledger lock and the in-memory snapshot."""
