"""Running the steps: from a plan to blocks of rows."""
