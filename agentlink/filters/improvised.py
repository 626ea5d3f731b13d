"""Recognises a program that an agent wrote on the spot, and whose output it therefore wants whole."""

from __future__ import annotations

import os

from .. import shell
from .launchers import program_name, unwrap

# interpreter: the letters of its options that take a program
_PROGRAM_OPTIONS = {
    **dict.fromkeys(("python", "ipython", "py"), "c"),
    **dict.fromkeys(("node", "bun", "tsx", "ts-node"), "ep"),
    **dict.fromkeys(("ruby", "Rscript", "R", "julia", "lua", "osascript", "swift", "elixir", "groovy"), "e"),
    "perl": "eE",
    "php": "r",
}
_INTERPRETER_VALUES = ("-W", "-X", "-r", "-I", "-l", "--require", "--import", "--loader", "--input-type")
_EVALUATORS = (
    ["deno", "eval"],
    ["rails", "runner"],
    ["./rails", "runner"],
    ["python", "manage.py", "shell"],
    ["./manage.py", "shell"],
    ["pwsh", "-Command"],
    ["pwsh", "-c"],
    ["jshell"],
    ["ssh"],  # with no command to unwrap, it reads one from standard input
)
_CONTAINER_TOOLS = ("docker", "podman", "kubectl")


def is_inline_program(words: list[str]) -> bool:
    """Return True if the command gives an interpreter its code directly, as in `python -c '…'` or `python - <<EOF`."""
    program, *arguments = words
    if any(words[: len(start)] == start for start in _EVALUATORS):
        return True
    if program in shell.SHELLS:
        names_script = any(not word.startswith("-") for word in arguments)
        return arguments[:1] in (["-c"], ["-"], ["-s"]) or not names_script
    if program.startswith("$"):
        return arguments[:1] in (["-c"], ["-"])  # as in `$PYTHON -c`
    if program in _CONTAINER_TOOLS and "run" in arguments:
        # The last word is left out, as an image may be named after its interpreter.
        starts = [at for at, word in enumerate(words[:-1]) if program_name(word) in _PROGRAM_OPTIONS]
        return any(is_inline_program(unwrap(words[at:])) for at in starts)
    if program in ("uv", "deno", "go"):
        return arguments[:1] == ["run"] and "-" in arguments
    if program not in _PROGRAM_OPTIONS:
        return False
    for before, word in zip(words, arguments):
        if word in ("-", "/dev/stdin") or word.startswith(("<(", "--eval", "--print")):
            return True
        if word[1:].isalnum() and word[0] == "-" and word[-1] in _PROGRAM_OPTIONS[program]:
            return True
        if word.startswith("--test") or not (word.startswith("-") or before in _INTERPRETER_VALUES):
            return False  # a script, or a subcommand
    return True


def is_written_by(command: str, words: list[str]) -> bool:
    """Return True if `words` runs a script that the command line `command` has itself just written.

    For example: `cat > try.py <<EOF … EOF; python try.py`. Scripts written with `echo` or `printf` count too.
    """
    script = _script_name(words)
    if not script:
        return False
    for line in command.split("\n"):
        parts = line.replace(">", " > ").replace("<<", " << ").replace(";", " ; ").split()
        targets = [part.strip("'\"") for before, part in zip(parts, parts[1:]) if before in (">", "tee")]
        has_text = any(writer in parts for writer in ("<<", "echo", "printf"))
        if has_text and script in map(os.path.basename, targets):
            return True
    return False


def _script_name(words: list[str]) -> str:
    """Return the base name of the script that a command runs, such as "x.py" for `python tools/x.py`, or ""."""
    program = words[0]
    operands = [word for word in words[1:] if not word.startswith("-") and word != "run"]
    if operands and (program in _PROGRAM_OPTIONS or program in shell.SHELLS or program in ("go", "deno")):
        return os.path.basename(operands[0])
    return os.path.basename(program) if "." in program else ""
