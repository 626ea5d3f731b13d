"""The entry points that clients run: hooks, the capture of shell output, and background processes started by hooks."""
