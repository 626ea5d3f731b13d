"""Works out what a coding agent's session did: what it was asked, which steps it took, and how that came out."""
