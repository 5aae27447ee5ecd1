"""Schedules, stopping rules and the annealing run."""
