"""Reading files into typed tables, and what each column is for."""
