"""What the next agent needs in order to carry on with a session's work, and how that is fitted into a size."""
