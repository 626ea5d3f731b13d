"""Keeps private data from being stored or shown: secrets, excluded folders, and text the user asked to forget."""
