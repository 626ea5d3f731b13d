"""What must not be stored or shown: secrets, excluded folders and forgotten text."""
