"""Lists, finds, reads and searches the sessions of every client (Claude Code, Codex and the others)."""
