"""Made-up command outputs."""

from __future__ import annotations

import random
import uuid

from .words import stamp


def pytest_output(count: int, seconds: float) -> str:
    """A passing `pytest -v`, 80 bytes a test."""
    lines = [" test session starts ".center(80, "="), "platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0"]
    lines += [f"collecting ... collected {count} items", ""]
    for n in range(count):
        lines.append(f"tests/test_cart_{n // 20}.py::test_total_{n} PASSED".ljust(73) + f"[{100 * n // count:3}%]")
    return "\n".join([*lines, "", f" {count} passed in {seconds:.2f}s ".center(80, "=")])


def server_log(size: int, seed: int = 1) -> list[str]:
    """At least `size` bytes of log lines: few kinds, no two alike, and no error."""
    kinds = [
        "INFO [http] GET /api/orders/{} 200 in {}ms request={}",
        "INFO [http] POST /api/carts/{}/items 201 in {}ms request={}",
        "INFO [auth] token refreshed for user {} in {}ms via https://auth.example.com/sessions/{}",
        "DEBUG [cache] hit for user:{} ttl={}s trace={}",
        "WARNING [db] slow query on /var/db/part-{} took {}ms txn={}",
    ]
    rng = random.Random(seed)
    lines: list[str] = []
    while size > 0:
        values = rng.randrange(99_999), rng.randrange(900), uuid.UUID(int=rng.getrandbits(128))
        lines.append(f"{stamp(1.7e9 + len(lines) / 7)} {rng.choice(kinds).format(*values)}\n")
        size -= len(lines[-1])
    return lines
