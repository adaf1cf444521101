"""Booking, reading and changing leases."""
