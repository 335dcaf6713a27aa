"""A regular package, so that child processes find it before any installed one of the same name."""
