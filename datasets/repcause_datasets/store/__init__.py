"""Where datasets are listed and kept: the catalog, this machine and the Hub."""
