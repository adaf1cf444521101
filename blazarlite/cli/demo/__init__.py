"""`blazarlite demo`"""
