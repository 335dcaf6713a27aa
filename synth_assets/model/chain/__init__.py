"""Learning each variable's step from the place and the variables before it."""
