"""Readers of images, polygons and tables, and a writer for each format."""
