"""Rebuilds the weights that mpp ships."""
