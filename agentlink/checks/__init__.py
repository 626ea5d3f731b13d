"""Test runs and builds, followed from one run to the next."""
