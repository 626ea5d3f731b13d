"""Selects and formats the stored memories that are added to an agent's context, which is called a briefing."""
