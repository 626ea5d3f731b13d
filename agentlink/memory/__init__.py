"""What is kept of a project's past, how it is learned, and how it is found."""
