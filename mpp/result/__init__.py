"""The last stage: the objects with their outlines and measures, and their file."""
