"""What a session did: its turns, the account of them, its edits, and what it was told."""
