"""Takes forgotten text out of a project's stored outputs, where it stands word for word."""

from __future__ import annotations

from ..store import knowledge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..store.database import Database

_SHORTEST = 12  # a shorter text could be any program's own words


def forget_text(db: Database, texts: list[str], mark: str) -> None:
    """Inside the caller's transaction."""
    is_indexed = False
    for text in (text for text in texts if len(text) >= _SHORTEST):
        for (number,) in db.rows("SELECT number FROM output_bodies WHERE instr(body, ?)", text.encode()):
            body = db.rows("SELECT body FROM output_bodies WHERE number = ?", number)[0][0]
            db.run(
                "UPDATE output_bodies SET body = ? WHERE number = ?", body.replace(text.encode(), mark.encode()), number
            )
        for table, column in (
            ("outputs", "command"),
            ("failures", "error"),
            ("knowledge", "title"),
            ("knowledge", "text"),
        ):
            update = f"UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
            is_indexed |= bool(db.run(update, text, mark).rowcount) and table == "knowledge"
    if is_indexed:
        knowledge.purge(db)
