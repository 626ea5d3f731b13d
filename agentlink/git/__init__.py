"""Repositories: running git safely, and what it tells of projects, branches and changed files."""
