"""Messages between sessions: their states, their routes, and the pairing of answers with questions."""
