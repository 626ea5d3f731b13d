"""Builds a self-contained HTML report of a project's sessions, messages, memories and output filter savings."""
