"""Correcting fitted steps by what trial rows show."""
