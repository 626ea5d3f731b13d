"""Git support: running git safely, and reading a repository's worktrees, branches and changed files."""
