"""Setting agentlink up in the clients, taking it out again, and checking what works."""
