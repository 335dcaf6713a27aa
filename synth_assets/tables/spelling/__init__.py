"""Numbers, dates and missing values as people write them."""
