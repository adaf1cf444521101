"""Running a shared fleet: one module for each of its commands."""
