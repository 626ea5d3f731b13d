"""Builds the parts of a handoff, a summary that lets another agent continue a session's work, to a token budget."""
