"""Leases that recur."""
