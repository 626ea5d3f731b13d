"""Joins the features: the board, collisions, known failures and catch-up."""
