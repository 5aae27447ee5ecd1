"""Figures, from arrays and tables."""
