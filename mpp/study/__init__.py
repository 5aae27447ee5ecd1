"""What needs the truth, or many runs."""
