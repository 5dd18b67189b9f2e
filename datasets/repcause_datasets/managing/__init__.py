"""Loading, importing, building and publishing: these join the store, readers and recipes."""
