"""The second stage: from maps to shapes that may be objects, with their energies."""
