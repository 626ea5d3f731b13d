"""What agents did and decided in a project."""
