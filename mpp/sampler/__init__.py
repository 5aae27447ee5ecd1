"""The reversible-jump chain and its parts."""
