"""The MCP server's main loop, which reads requests from stdin and writes replies to stdout.

Each tool call runs on its own thread, so that a slow call does not block the others.
"""

from __future__ import annotations

import threading
import time

from .. import files, log, startup
from ..files import as_object
from .protocol import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, Protocol, failure, is_id
from .tools import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

LARGEST_REQUEST = 32 * 2**20
LARGEST_BATCH = 1000
_FINISH_SECONDS = 1.2  # for calls under way at the end of input; clients allow two seconds in all
_STOP_SECONDS = 0.4


class Loop:
    def __init__(self, protocol: Protocol, output: int) -> None:
        self._protocol = protocol
        self._output = output
        self._writing = threading.Lock()
        self._running: dict[object, Call] = {}
        self._threads: list[threading.Thread] = []

    def serve(self, requests: IO[bytes]) -> None:
        while line := requests.readline(LARGEST_REQUEST + 1):
            if len(line) > LARGEST_REQUEST:
                self._write(failure(None, INVALID_REQUEST, f"a request is limited to {LARGEST_REQUEST // 2**20} MiB"))
                while line and not line.endswith(b"\n"):
                    line = requests.readline(LARGEST_REQUEST)
            elif line.strip():
                self._receive(line)
        self._join(_FINISH_SECONDS)
        self.stop()

    def stop(self) -> None:
        for call in list(self._running.values()):
            call.cancelled.set()
        self._join(_STOP_SECONDS)

    def _join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _receive(self, line: bytes) -> None:
        try:
            parsed = startup.loads(line)
        except ValueError as error:
            self._write(failure(None, PARSE_ERROR, f"not valid JSON in UTF-8: {error}"))
            return
        batch = isinstance(parsed, list)
        if batch and not 1 <= len(parsed) <= LARGEST_BATCH:
            self._write(failure(None, INVALID_REQUEST, f"a batch must hold 1 to {LARGEST_BATCH} messages"))
            return
        messages = parsed if batch else [parsed]
        work = [(message, self._admit(as_object(message))) for message in messages]
        if any(as_object(message).get("method") == "tools/call" for message, _ in work):
            thread = threading.Thread(target=self._respond, args=(work, batch), daemon=True)
            thread.start()
            self._threads = [thread, *(other for other in self._threads if other.is_alive())]
        else:
            self._respond(work, batch)

    def _admit(self, message: dict[str, Any]) -> Call:
        """Create the Call object for an incoming message. If the message is a cancellation, cancel the call it names.

        This runs on the reading thread, so that a tool call is registered before its cancellation can be read.
        """
        params = as_object(message.get("params"))
        meta = as_object(params.get("_meta"))
        cancelled = threading.Event()
        count = 0
        if message.get("method") == "notifications/cancelled" and is_id(params.get("requestId")):
            if running := self._running.get(params["requestId"]):
                running.cancelled.set()

        def progress(text: str) -> None:
            nonlocal count
            if is_id(meta.get("progressToken")) and not cancelled.is_set():
                count += 1
                report = {"progressToken": meta["progressToken"], "progress": count, "message": text}
                self._write({"jsonrpc": "2.0", "method": "notifications/progress", "params": report})

        call = Call(meta, cancelled, progress)
        if message.get("method") == "tools/call" and is_id(message.get("id")):
            self._running[message["id"]] = call
        return call

    def _respond(self, work: list[tuple[Any, Call]], batch: bool) -> None:
        replies = []
        for message, call in work:
            id = as_object(message).get("id")
            try:
                reply = self._protocol.answer(message, call)
            except Exception as error:  # noqa: BLE001 (a bug in one call must not end the server)
                log.trouble("server", error)
                reply = failure(
                    id, INTERNAL_ERROR, f"agentlink failed ({type(error).__name__}); see `agentlink doctor`"
                )
            if is_id(id) and self._running.get(id) is call:
                self._running.pop(id, None)
            if reply and not call.cancelled.is_set():
                replies.append(reply)
        if replies:
            self._write(replies if batch else replies[0])

    def _write(self, message: object) -> None:
        with self._writing:
            try:
                files.write_all(self._output, startup.dumps(message).encode() + b"\n")
            except BrokenPipeError:
                pass  # the client has gone; the end of its input follows
