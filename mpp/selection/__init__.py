"""The third stage: from a process and its candidates to the objects."""
