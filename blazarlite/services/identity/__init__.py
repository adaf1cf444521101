"""Who a token's holder is."""
