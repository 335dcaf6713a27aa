"""One gate per module. Its `measure` gives departures, for its share of the risk of a false alarm."""
