"""Sends messages between agent sessions, tracks their delivery, and matches answers to questions."""
