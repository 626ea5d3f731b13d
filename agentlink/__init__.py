"""agentlink makes the Claude Code and Codex sessions on one machine work as a team."""

__version__ = "0.1.0"
