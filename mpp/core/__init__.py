"""What every part stands on: errors, compilation, random numbers and workers."""
