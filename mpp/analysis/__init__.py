"""From objects to findings: classes, parents, groups, depth and time. Nothing is detected again."""
