"""One variable at a time: its distribution, its rounding, and how predictors see it."""
