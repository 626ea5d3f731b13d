"""Keeps the sessions in one project, and their user, informed of what the other sessions do and change."""
