"""agentlink lets coding agents, such as Claude Code and Codex, read and message each other and share one memory."""

__version__ = "0.1.0"
