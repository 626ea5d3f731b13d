"""What peers are told of each other: the board, collisions, unmerged work, catch-up and notifications."""
