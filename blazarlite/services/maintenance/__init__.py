"""Getting work off hosts: maintenance windows and moves."""
