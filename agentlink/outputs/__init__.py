"""Command outputs: cut for the model, kept whole, found again."""
