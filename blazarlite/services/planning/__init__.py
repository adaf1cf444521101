"""Asking the planner: room for a request or for what is owed, offers, and why there is none."""
