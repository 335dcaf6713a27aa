"""Steering a draw: by a condition (`where`), by the shares of a category (`mix`), or to the user's features (`at`)."""
