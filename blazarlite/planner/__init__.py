"""Pure planning: values in, decisions out. No database, clock, Flask or driver."""
