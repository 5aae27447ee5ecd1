"""Figures and the HTML report, from arrays and tables."""
