"""Model files: their entries, their expressions and the words that those may use."""
