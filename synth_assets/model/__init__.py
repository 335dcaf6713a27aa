"""What features carry: fitting, sampling and storing a model."""
