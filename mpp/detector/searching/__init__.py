"""The annealing of a model over an image, tile by tile."""
