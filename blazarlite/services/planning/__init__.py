"""Asking the planner: room for a request, offers, and why there is none."""
