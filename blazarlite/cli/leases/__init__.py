"""Booking: `lease`, `offer` and `series`."""
