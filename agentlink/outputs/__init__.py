"""Shortens shell commands' output for the model, and stores the full text so that it can be recalled and searched."""
