"""Drives the real clients, named by CLAUDE_BIN and CODEX_BIN, against scripted models on the loopback interface."""
