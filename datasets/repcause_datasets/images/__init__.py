"""Images with attributes: rendered, composed, or read from the user's files."""
