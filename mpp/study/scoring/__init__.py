"""Results against the true objects."""
