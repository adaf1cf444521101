"""`blazarlite host`, and the files that it imports."""
