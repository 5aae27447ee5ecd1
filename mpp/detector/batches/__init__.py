"""Many images into one folder."""
