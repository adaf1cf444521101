"""Read-only pictures of the ledger."""
