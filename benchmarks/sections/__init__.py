"""One module for each section of the benchmark. Its `measure` yields the tables to print."""
