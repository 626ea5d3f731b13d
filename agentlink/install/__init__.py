"""Implements `agentlink install`, `agentlink uninstall` and `agentlink doctor`."""
