"""What a table leaves unsaid: its columns' kinds and roles, its location, and what repeats in it."""
