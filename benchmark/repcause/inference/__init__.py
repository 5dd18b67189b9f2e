"""A verdict on a user's own pair of representations."""
