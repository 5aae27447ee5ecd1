"""Model files: their entries, expressions and checks."""
