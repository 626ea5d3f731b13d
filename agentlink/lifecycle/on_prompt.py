"""Notes the task that a prompt sets, and gives it the memories that clearly bear on it."""

from __future__ import annotations

import time

from .. import envelope, projects
from ..memory import briefing, table, tasks, workers
from ..records import Event, Reply
from ..redact import mask
from ..store import project
from . import blocks, place


def handle(event: Event, reply: Reply) -> None:
    if not (folder := place.folder(event)):
        return
    prompt = tasks.own_words(event.text) if event.source == "user" else ""
    task = tasks.of(prompt)
    with project.connect(projects.key(folder)) as db:
        worker, block = workers.get(db, event.who), blocks.start(db, event, folder, reply)
        worker.role = event.role or worker.role
        if task:
            worker.take_on(task)
            worker.turn, worker.prompt = "task", mask(prompt[: tasks.READ_CHARACTERS])
            briefing.for_prompt(block, db, worker.role, prompt, time.time())
        elif envelope.has_question(event.text):  # it opens a turn, so any earlier one was interrupted
            worker.turn = "peer"
        else:
            worker.turn = worker.turn or ("peer" if event.source == "peer" else "steering")
        with db.transaction():
            table.note_folder(db, projects.root(folder))
            workers.save(db, worker)
            blocks.give(db, event, block, reply)
