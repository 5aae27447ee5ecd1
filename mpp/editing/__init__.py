"""Corrections of a result."""
