"""Tables that say which image has which attributes."""
