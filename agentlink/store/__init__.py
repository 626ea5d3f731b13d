"""SQLite connections, migrations and full-text queries."""
