"""`repcause embed`: from a table of items to a file of one array a layer."""
