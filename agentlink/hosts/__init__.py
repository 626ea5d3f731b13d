"""Reaches the sessions on the user's other machines, by running agentlink there over ssh."""
