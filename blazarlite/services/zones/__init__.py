"""Child zones: other sites whose offers this one merges, and at which it books."""
