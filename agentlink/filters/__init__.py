"""Shortens a shell command's output, as pure text in and text out.

The entry point is `shorten.shorten`. docs/filter-rules.md describes the rules.
"""
