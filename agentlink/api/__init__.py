"""Holds the code that a command and its MCP tool share: it calls the features and formats their results."""
