"""Lists, finds and reads the sessions of every client."""
