"""Pins and forbids."""
