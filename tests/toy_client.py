"""A third client, which keeps its sessions as rows of one database and has neither `delivery` nor `capture`.

Its modules are cut out of SOURCE at each `# FILE` line, into a copy of the package.
"""

SOURCE = """
# FILE __init__.py
import os
LABEL, SESSION_VARIABLES, SLASH_COMMANDS, WRAPPER_TAGS = "Toy", ("TOY_SESSION",), ("/undo",), ("toy-note",)
def home(*parts): return os.path.expanduser(os.path.join("~/.toy", *parts))
def is_whole_id(text): return text.startswith("ses_") and len(text) == 12
def temporary_folders(usual): return []

# FILE transcripts.py
import sqlite3
from contextlib import closing
from ...records import Entry, Session
from . import home
def rows(query, *values):
    with closing(sqlite3.connect(home("toy.db"))) as db:
        return db.execute(query, values).fetchall()
def sessions(id=""):
    found = rows("SELECT session, max(at), count(*) FROM said WHERE ? IN ('', session) GROUP BY 1", id)
    return [Session("toy", id, f"toy:{id}", at, count) for id, at, count in found]
def subagents(prefix): return []
def names(): return {}
def refresh(session):
    (now,) = sessions(session.id)
    session.size, session.updated_at = now.size, now.updated_at
def exists(path): return bool(sessions(path.removeprefix("toy:")))
def summarise(session):
    session.cwd, session.opening = rows("SELECT cwd, text FROM said WHERE session = ? ORDER BY rowid", session.id)[0]
def newest_first(session, damage, with_actions, start=None):
    query = "SELECT rowid, role, text FROM said WHERE session = ? AND rowid <= ? ORDER BY 1 DESC"
    for number, role, text in rows(query, session.id, 2**62 if start is None else start):
        entry = Entry(role, text, "2026-01-02T03:04:05Z")
        entry.position, entry.origin = number, f"{number} {text}"
        yield entry
def mentions(session, text): return False

# FILE presence.py
from ... import markers
def open_sessions(known, id=""):
    found = [session for session in known if markers.has_hooks("toy", session.id)]
    for session in found:
        session.state = "idle"
    return found
def caller(meta): return ""
def shell_session(): return ""

# FILE hooks.py
from .. import payloads
CONTEXT_BYTES = 9000
def decode(payload): return payloads.decode("toy", {"begin": "start"}, payload)
def encode(event, reply, payload): return "\\n".join(reply.context), "", 0
def unfiltered_size(size, failed): return size
"""


def add_to(package):
    (package / "agents/toy").mkdir()
    for part in SOURCE.split("# FILE ")[1:]:
        name, _, text = part.partition("\n")
        (package / "agents/toy" / name).write_text(text)
