"""Circles, ellipses, rectangles and other convex shapes: outline, area and overlap."""
