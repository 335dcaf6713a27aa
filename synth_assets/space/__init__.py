"""Where things lie: metric coordinates, placement, tiles, covariates and shapes."""
