"""Reads the Claude Code settings that affect agentlink: the user's, the project's and a company's managed ones."""

from __future__ import annotations

import os

from ... import files, markers, paths, startup
from ...files import as_list, as_object
from ...git import projects
from ...system import machine, processes
from .. import allow_rules
from . import HOME_VARIABLE, NAME, home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...records import Session

    Settings = dict[str, Any]

MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_INBOUND_KEY = "crossSessionInbound"
_STRICTNESS = ("", "accept", "hold", "refuse")
_SHELL_TOOLS = ("Bash", "PowerShell", "*")
_BYPASS = "bypassPermissions"
_MOST_WORDS_IN_PATH = 20


def managed() -> list[Settings]:
    """Return the settings that a company imposes on Claude Code, one dict per source, highest priority first."""
    found = [files.read_object(home("remote-settings.json")), *machine.managed_preferences("com.anthropic.claudecode")]
    for folder in MANAGED_FOLDERS:
        names = sorted(files.names_in(f"{folder}/managed-settings.d"), reverse=True)
        extra = [f"managed-settings.d/{name}" for name in names if name.endswith(".json") and not name.startswith(".")]
        found += [files.read_object(f"{folder}/{name}") for name in (*extra, "managed-settings.json")]
    return found


def personal() -> Settings:
    return files.read_object(home("settings.json"))


def state_files() -> list[str]:
    """Return the possible paths of Claude Code's state file (.claude.json), with the one that it reads first."""
    usual = home(".claude.json") if paths.variable_value(HOME_VARIABLE) else os.path.expanduser("~/.claude.json")
    return [home(".config.json"), usual] if os.path.exists(home(".config.json")) else [usual]


def project_folders(cwd: str) -> list[str]:
    """Return the folders whose `.claude` settings may apply in `cwd`: itself, its worktree and the main checkout."""
    folders = dict.fromkeys((cwd, projects.worktree(cwd), projects.root(cwd))) if cwd else {}
    return list(folders)


def in_folder(folder: str) -> list[Settings]:
    """Return the settings in a folder's `.claude`, highest priority first, leaving out the user's global file."""
    found = [os.path.join(folder, ".claude", name) for name in ("settings.local.json", "settings.json")]
    return [files.read_object(path) for path in found if paths.real(path) != paths.real(home("settings.json"))]


def of_project(cwd: str) -> list[Settings]:
    """Return the Claude Code settings of the project that contains `cwd`, one dict per file, highest priority first."""
    by_folder = [in_folder(folder) for folder in project_folders(cwd)]
    return [*(found[0] for found in by_folder), *(shared for found in by_folder for shared in found[1:])]


def layers(cwd: str = "") -> list[Settings]:
    """Return all Claude Code settings that apply in `cwd`, one dict per source, highest priority first.

    Without `cwd`, only the company's and the user's settings are returned.
    """
    return [*managed(), *of_project(cwd), personal()]


def rules(settings: list[Settings], kind: str) -> list[str]:
    """Return the permission rules of one kind: "allow", "ask" or "deny"."""
    listed = [rule for layer in settings for rule in as_list(as_object(layer.get("permissions")).get(kind))]
    return [rule.strip() for rule in listed if isinstance(rule, str)]


def variables(settings: list[Settings]) -> dict[str, str]:
    """Return the merged `env` tables of the settings files in `settings`, where earlier files take priority."""
    given = {name: value for layer in reversed(settings) for name, value in as_object(layer.get("env")).items()}
    return {name: value if isinstance(value, str) else startup.dumps(value) for name, value in given.items()}


def unreadable(cwd: str) -> list[str]:
    """Return the path patterns of the "deny" and "ask" rules on reading files that apply in `cwd`."""
    found = [rule for kind in ("deny", "ask") for rule in rules(layers(cwd), kind)]
    return [rule[len("Read(") : -1] or "*" for rule in found if rule.partition("(")[0] in ("Read", "*")]


def managed_servers_file() -> str:
    """Return the path of a company's managed-mcp.json, which blocks all MCP servers that it does not list; or ""."""
    return next((path for folder in MANAGED_FOLDERS if os.path.exists(path := f"{folder}/managed-mcp.json")), "")


def strongest(settings: list[Settings], key: str) -> Any:
    """Return the value of `key` in the first of `settings` that has it, or None."""
    return next((layer[key] for layer in settings if key in layer), None)


def is_only_for_plugins(kind: str) -> bool:
    """Return True if the company's managed settings allow `kind` ("hooks" or "mcp" servers) only from plugins."""
    locked = strongest(managed(), "strictPluginOnlyCustomization")
    return locked is True or kind in as_list(locked)


def inbound_control(session: Session) -> tuple[str, str, bool]:
    """Return (policy, reason, whether a fork may answer) for other agents' messages to this session.

    The policy is "hold" (for the user's approval), "refuse", or "" if messages are accepted. Claude Code enforces it
    only on its own socket. agentlink works it out too, to tell the sender and to obey it when delivering by other
    means.
    """
    argv = processes.command_line(session.pid) if session.pid else []
    from_flag = _settings_from_flag(argv, session.cwd) if argv or not session.pid else None
    own = [*managed(), from_flag or {}, personal()]
    project = of_project(session.cwd)
    chosen = next(filter(None, map(_inbound_value, own)), "")
    tightened = [value for value in map(_inbound_value, project) if value != "accept"]  # a project may only tighten
    chosen = max([chosen, *tightened], key=_STRICTNESS.index)
    if chosen in ("hold", "refuse"):
        return chosen, f'its user set {_INBOUND_KEY} to "{chosen}"', False
    if from_flag is None:
        return "hold", "the settings on its command line cannot be read, and may refuse peer messages", False
    if not chosen and session.pid and _bypasses(session, argv, [*own, *project]):
        return "hold", "it bypasses permission prompts, so Claude Code holds peer messages for its user", True
    return "", "", True


def why_unguarded(session: Session) -> str:
    """Return why the session can run any command without approval, such as "bypasses permission prompts"; or ""."""
    argv = processes.command_line(session.pid)
    settings = [*managed(), _settings_from_flag(argv, session.cwd) or {}, *of_project(session.cwd), personal()]
    if _bypasses(session, argv, settings):
        return "bypasses permission prompts"
    if any(rule in ("Bash", "Bash(*)") for rule in rules(settings, "deny")):
        return ""
    for rule in (*rules(settings, "allow"), *_allowed_by_flag(argv)):
        tool, _, pattern = rule.removesuffix(")").partition("(")
        if tool in _SHELL_TOOLS and allow_rules.covers_any_command(pattern or "*"):
            return f"has the allow rule {rule}"
    return ""


def _allowed_by_flag(argv: list[str]) -> list[str]:
    """Return the permission rules given with `--allowedTools` on the command line `argv`.

    The option may be repeated, and each use takes all the words up to the next option.
    """
    uses = startup.regex().findall(r"--allowed(?:Tools|-tools)[= ]((?:\([^)]*\)|(?! -)[^(])*)", " ".join(argv))
    return list(startup.regex().findall(r"[^\s,(]+(?:\([^)]*\))?", " ".join(uses)))


def _inbound_value(settings: Settings) -> str:
    value = settings.get(_INBOUND_KEY, "")
    return value if value in _STRICTNESS else "hold"  # as the client does with a value it does not know


def _words_after(argv: list[str], option: str) -> list[str]:
    """Return the words of `argv` after the last use of `option`, starting with its value; or [] if it is not used."""
    for at, word in reversed(list(enumerate(argv))):
        name, equals, value = word.partition("=")
        if name == option:
            return [value, *argv[at + 1 :]] if equals else argv[at + 1 :]
    return []


def _settings_from_flag(argv: list[str], cwd: str) -> Settings | None:
    """Return the settings given with `--settings` in `argv`, either as inline JSON or as a file's path.

    Return {} if the option is absent, and None if its value cannot be read. On macOS another process's arguments arrive
    split at every space, so words are joined until they form valid JSON or an existing path.
    """
    words = _words_after(argv, "--settings")
    for count, word in enumerate(words, 1):
        if words[0].lstrip().startswith("{") and word.rstrip().endswith("}"):
            try:
                return as_object(startup.loads(" ".join(words[:count])))
            except ValueError:
                pass
        elif count <= _MOST_WORDS_IN_PATH and os.path.isfile(path := os.path.join(cwd, " ".join(words[:count]))):
            return files.read_object(path)
    return None if words else {}


def _bypasses(session: Session, argv: list[str], layers: list[Settings]) -> bool:
    """Tell whether the session runs with permission prompts bypassed."""
    defaults = [as_object(layer.get("permissions")).get("defaultMode") for layer in layers]
    started_in = next(filter(None, [*_words_after(argv, "--permission-mode")[:1], *defaults]), "")
    available = started_in == _BYPASS or "--dangerously-skip-permissions" in argv
    mode = markers.last(NAME, session.id)[1]
    if mode == "plan":
        return available or "--allow-dangerously-skip-permissions" in argv
    return mode == _BYPASS if mode else available
