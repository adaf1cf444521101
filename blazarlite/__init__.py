"""Book compute ahead of time."""
