"""Speaks raw JSON-RPC to a server process."""

import itertools
import json
import queue
import subprocess
import threading

from .support import LAUNCHER, PATIENCE


class Client:
    def __init__(self, test, argv=LAUNCHER):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(argv, cwd=test.home.project, env=test.home.env, **pipes)
        self._received = queue.Queue()
        self._ids = itertools.count(1000)
        self._reader = threading.Thread(target=lambda: [self._received.put(line) for line in self.process.stdout])
        self._reader.start()
        test.addCleanup(self.close)

    def close(self):
        """End the input, and return the exit code and the messages not yet received."""
        self.process.stdin.close()
        code = self.process.wait(PATIENCE)
        self._reader.join()
        self.process.stdout.close()
        return code, [json.loads(self._received.get()) for _ in range(self._received.qsize())]

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def start(self, method, **params):
        id = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        return id

    def receive(self):
        return json.loads(self._received.get(timeout=PATIENCE))

    def request(self, method, **params):
        id = self.start(method, **params)
        while (reply := self.receive()).get("id") != id:
            assert "method" in reply, reply
        return reply

    def call(self, name, meta=None, **arguments):
        """A tool's text."""
        return self.request("tools/call", name=name, arguments=arguments, _meta=meta or {})["result"]["content"][0][
            "text"
        ]
