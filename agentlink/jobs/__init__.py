"""Runs workers: background sessions that each do a delegated job in their own git worktree, and leave a branch."""
