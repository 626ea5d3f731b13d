"""A message as a transcript holds it."""

from __future__ import annotations

from ..records import Message


class Entry(Message):
    origin = ""  # the same in every history that shares the message, and in no other; "" if unknown
    inherited = False  # it was said in the session from which this one was forked
