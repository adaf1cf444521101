"""`blazarlite calendar`, and how it is drawn."""
