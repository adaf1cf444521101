"""The ledger's write transaction, and all that writes allocations in it."""
