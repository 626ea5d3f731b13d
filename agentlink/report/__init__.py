"""One self-contained HTML page about a project: its sessions, their messages, its memory and the savings."""
