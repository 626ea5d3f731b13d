"""Compares test runs and builds with earlier ones, to tell which failures are new, fixed or already known."""
