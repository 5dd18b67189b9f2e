"""The datasets of repcause. Internal: the public names are in `repcause.__all__`."""
