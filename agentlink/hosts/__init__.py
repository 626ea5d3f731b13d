"""The sessions on the user's other machines, reached over ssh."""
