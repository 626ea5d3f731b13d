"""A benchmark, not a test: python3 -m tests.benchmark.round_trip, with CLAUDE_BIN and CODEX_BIN set.

Each client's model asks the other client's idle session, whose scripted model answers at once. The time runs
from the asker's model giving its tool call to the same model receiving the answer, so both clients' own work counts.
"""

import statistics

from ..clients.rig import Machine

ROUNDS = 20


def measure(machine, asker, target):
    terminals = asker.open(), target.open()
    target.model.on("Which port", target.model.say("8080"))
    for n in range(ROUNDS + 1):
        prompt = f"Round {n}."
        asker.model.on(prompt, asker.model.mcp("ask_session", session=terminals[1].id, message="Which port?"))
        terminals[0].submit(prompt)
        assert "8080" in asker.model.results(prompt)[0]
        if n:  # the first round warms both clients up
            yield asker.model.requests[-1].at - asker.model.wait(prompt).at
        machine.wait_reply(terminals[0].id, prompt)
        machine.wait_state(terminals[1].id, "idle")


def main():
    for names in (("codex", "claude"), ("claude", "codex")):
        machine = Machine()
        try:
            machine.install("--allow-messaging")
            times = list(measure(machine, *(getattr(machine, name) for name in names)))
        finally:
            machine.close()
        print(f"{' asks '.join(names)}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


if __name__ == "__main__":
    main()
