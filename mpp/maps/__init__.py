"""The first stage: from a window of an image to the named arrays that energy terms read."""
