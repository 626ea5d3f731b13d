"""Implements the `agentlink` command line, with one module for each group of commands."""
