"""One reader for each file format. Each yields a `Source`, and leaves the meaning of values to its caller."""
