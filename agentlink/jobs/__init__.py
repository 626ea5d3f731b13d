"""Workers: sessions that do a job in a worktree of their own, and whose result is a branch."""
