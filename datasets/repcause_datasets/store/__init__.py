"""Where datasets are listed and kept: the catalog, the bundle, the cache and the Hub."""
