"""Parsers that shorten the output of particular tools, where a JSON filter rule is not enough.

Each parser module has a function `parse(lines, run)` that returns the shortened lines. `table.py` lists the parsers.
"""
