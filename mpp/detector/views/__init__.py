"""Figures, the window, the film and the report of results."""
