"""The ways in that clients use: hook events, the shell trap and tap, and the courier that hooks start."""
