"""Finding, describing and loading methods."""
