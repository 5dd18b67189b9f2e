"""Starting, checking and auditing a submission."""
