"""Terms that read the votes of a network."""
