"""Opens agentlink's SQLite databases, migrates their schemas, and builds full-text queries."""
