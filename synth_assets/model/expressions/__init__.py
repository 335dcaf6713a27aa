"""The language of declared rules and of conditions, parsed as data."""
