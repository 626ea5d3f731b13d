"""Finds the program that a command really runs, behind wrappers such as `sudo`, `timeout` and `uv run`."""

from __future__ import annotations

_CONTAINER = "-e --env -u --user -w --workdir -v --volume -p --name --network --platform --entrypoint --env-file"
_UV = "--with --python -p --project --directory --extra --group --package --from --env-file --with-requirements"
# launcher: (its options that take a value, how many operands come before the program)
_LAUNCHERS = {
    "env": ("-u -C", 0),
    "time": ("-f -o", 0),
    "timeout": ("-k -s --signal --kill-after", 1),
    "sudo": ("-u -g", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "exec": ("", 0),
    "command": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "xvfb-run": ("-s -n", 0),
    "xargs": ("-n -I -P -L -d", 0),
    "cross-env": ("", 0),
    "corepack": ("", 0),
    "npx": ("-p --package -w", 0),
    "pnpx": ("", 0),
    "bunx": ("-p", 0),
    "c8": ("-r --reporter", 0),
    "nyc": ("-r --reporter", 0),
    "uvx": (_UV, 0),
    "ssh": ("-i -p -o -l -F -J", 1),
    "uv run": (_UV, 0),
    "poetry run": ("", 0),
    "pipenv run": ("", 0),
    "pdm run": ("", 0),
    "hatch run": ("", 0),
    "pipx run": ("--spec", 0),
    "conda run": ("-n -p --name --prefix", 0),
    "micromamba run": ("-n -p --name --prefix", 0),
    "coverage run": ("--source --rcfile --include --omit", 0),
    "bundle exec": ("", 0),
    "npm exec": ("-p --package -w", 0),
    "pnpm exec": ("", 0),
    "pnpm dlx": ("", 0),
    "yarn exec": ("", 0),
    "yarn dlx": ("-p", 0),
    "bun x": ("-p", 0),
    "doppler run": ("-p --project -c --config", 0),
    "dotenvx run": ("-f -e", 0),
    "docker exec": (_CONTAINER, 1),
    "podman exec": (_CONTAINER, 1),
    "docker compose exec": (_CONTAINER, 1),
    "kubectl exec": ("-n -c --namespace --container", 1),
}
_ALIASES = {
    "py.test": "pytest",
    "gmake": "make",
    "mvnw": "mvn",
    "gradlew": "gradle",
    "nodejs": "node",
    "pypy": "python",
}
# Programs installed under a name with a version: python3.12, pip3, gcc-13.
_VERSIONED = frozenset(["python", "pypy", "pip", "gcc", "g++", "clang", "clang++", "clang-tidy", "php", "ruby"])
# `yarn jest` runs the package's program, where `yarn test` runs a script.
_NODE_PROGRAMS = frozenset(["jest", "vitest", "mocha", "tsc", "eslint", "prettier", "playwright", "turbo", "biome"])


def unwrap(words: list[str]) -> list[str]:
    """Return a command's words without leading variable assignments and wrappers such as `timeout` and `uv run`.

    For example, `CI=1 timeout 60 pytest -q` gives `["pytest", "-q"]`. The result is [] if the command only sets
    variables.
    """
    while True:
        start = next((n for n, word in enumerate(words) if not is_assignment(word)), len(words))
        words = words[start:]
        if not words:
            return words
        named = [program_name(words[0]), *words[1:]]
        inner = _launched(named)
        if not inner:
            return named
        words = inner


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def program_name(path: str) -> str:
    """Return a program's name without its folder and version, such as "python" for `/usr/bin/python3.12`.

    A project's own script gets the prefix `./`, so that `./test` is not mistaken for the system's `test`.
    """
    if " " in path and not path.startswith(("/", ".")):
        return path  # a whole command line, as given to ssh
    folder, _, name = path.rpartition("/")
    name = name.partition("@")[0] or name
    unversioned = name.rstrip("0123456789.-")
    name = unversioned if unversioned in _VERSIONED else name
    if name in _ALIASES:
        return _ALIASES[name]
    is_in_bin = folder.endswith(("/bin", "/.bin", "/sbin", "/shims")) and folder != "./bin"
    is_installed = not folder or is_in_bin
    return name if is_installed else "./" + name


def _launched(words: list[str]) -> list[str]:
    """Return the command that a wrapper such as `sudo` or `uv run` starts, or [] if `words` is not such a wrapper."""
    program = words[0]
    arguments = words[1:]
    if program == "python":
        rest = _after_options(arguments, "-W -X", 0)
        return rest[1:] if rest[:1] == ["-m"] else []
    if program == "-m" or (program in ("yarn", "pnpm", "bun") and arguments and arguments[0] in _NODE_PROGRAMS):
        return arguments
    if program == "bun" and arguments and arguments[0].partition("=")[0] in ("--filter", "-F"):
        return ["bun", "run", *arguments]  # here `test` names each package's script, and not bun's own runner
    if program == "mise" and arguments[:1] in (["exec"], ["x"]) and "--" in arguments:
        return arguments[arguments.index("--") + 1 :]
    for length in (3, 2, 1):
        launcher = _LAUNCHERS.get(" ".join(words[:length]))
        if launcher:
            return _after_options(words[length:], *launcher)
    return []


def _after_options(words: list[str], with_value: str, operands: int) -> list[str]:
    """Skip a wrapper command's own arguments in `words`, and return the rest, which is the command that it starts.

    `with_value` lists the wrapper's options that take a value, separated by spaces. `operands` is how many positional
    arguments it takes, such as 1 for the duration in `timeout 60 pytest`.
    """
    at = 0
    while at < len(words) and words[at] != "-m":
        if words[at].startswith("-"):
            if words[at] in with_value.split():
                at += 1
        elif operands:
            operands -= 1
        else:
            break
        at += 1
    return words[at:]
