"""What an agent is given from memory, and how it is chosen and worded."""
