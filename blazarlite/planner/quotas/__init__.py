"""The arithmetic of quotas: what is booked over time, and what an allowance pays for."""
