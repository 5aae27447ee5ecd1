"""What was found: its measurements and its files."""
