"""Reading files, and saying what their columns are."""
