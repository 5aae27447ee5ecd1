"""Readers of instruments' own formats. Each leaves the parsing to a library."""
