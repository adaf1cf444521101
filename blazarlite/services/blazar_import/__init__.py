"""Importing a Blazar database. It only reads that, and calls no driver."""
