"""Decision trees over binned predictors, none of whose leaves rests on fewer than a group of units."""
