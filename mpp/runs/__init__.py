"""Many images or seeds, and the folder that their results go to."""
