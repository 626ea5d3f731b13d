"""What the two scripted models share: a loopback server, a request log, and scripts that tests write alike.

A script is a trigger and its steps. It starts when the trigger is in a turn's new input, and plays one step
for each request. With no script, or no step left, the model says "ok".
"""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..support import wait_for


class Request:
    """One request, exactly as the model would have received it."""

    def __init__(self, headers, body):
        self.at = time.time()
        self.headers = headers
        self.body = body

    @property
    def everything(self):
        return json.dumps(self.body, ensure_ascii=False)


class ApiError(Exception):
    """Raised by a step to answer with HTTP 400."""


class Model:
    def __init__(self):
        self.requests = []
        self.scripts = []
        self._gates = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                try:
                    status = 200
                    reply = model.respond(self.path.partition("?")[0], headers, body)
                except ApiError as error:
                    details = {"type": "invalid_request_error", "message": str(error)}
                    status = 400
                    reply = {"type": "error", "error": details}
                stream = isinstance(reply, list)
                events = map(model.framed, reply)
                with suppress(ConnectionError):  # the client was interrupted or has exited
                    self.send_response(status)
                    self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
                    self.end_headers()
                    self.wfile.write(("".join(events) if stream else json.dumps(reply)).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    @staticmethod
    def framed(event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"

    def close(self):
        for gate in self._gates:
            gate.set()
        self._server.shutdown()
        self._server.server_close()

    def on(self, trigger, *steps):
        self.scripts.insert(0, (trigger, steps))

    def gate(self):
        self._gates.append(threading.Event())
        return self._gates[-1]

    @staticmethod
    def after(gate, step):
        """Keep the session busy until the test opens the gate."""
        return lambda request: gate.wait() and step(request) or []

    @staticmethod
    def fail(message):
        def step(_):
            raise ApiError(message)

        return step

    def seen(self, text):
        """The requests in which `text` is new input."""
        return [request for request in self.requests if text in request.fresh]

    def wait(self, text):
        return wait_for(lambda: self.seen(text), f"the model to receive {text!r}")[0]

    def results(self, trigger, count=1):
        """The tool results of the turn that `trigger` started, once there are `count`."""

        def ready():
            turns = (request.results_since(trigger) for request in reversed(self.requests))
            return next((results for results in turns if len(results) >= count), None)

        return wait_for(ready, f"{count} tool results after {trigger!r}")
