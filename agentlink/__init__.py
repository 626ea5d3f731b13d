"""agentlink makes a person's coding agents work as a team."""

__version__ = "0.1.0"
