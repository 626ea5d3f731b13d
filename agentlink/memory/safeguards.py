"""Detects commands that delete, force, take privileges or skip a check, so that none is passed on as a workaround.

A doubtful command counts as unsafe. Only the command line is read, so a script that hides such an action is not
detected.
"""

from __future__ import annotations

from ..startup import lazy

# It deletes, overrides, takes privileges, grants trust, or runs code that it fetched or spells out.
_DANGEROUS = lazy(
    r"(?i)(?:^|[\s/'\"(`])(?:rm|rmdir|unlink|shred|truncate|dd|mv|trash|rimraf|sudo|doas|su|runas|kill|pkill|killall|chmod"
    r"|chown|chflags|chattr|xattr|spctl|setenforce|nsenter|unshare|curl|wget|eval|reset|stash|clean|prune|purge|drop"
    r"|delete|destroy|remove|uninstall|restore|trust|allow|unset|unlock|disable)(?=$|[\s'\":])"
    r"|\bgit\b.*\s(?:checkout(?! -b )|config|-D|-n|-d|\+\S+|:\S+)(?=$|\s)|\s-delete\b"
)
# A flag or a variable that forces, or that switches a check off.
_OVERRIDE = lazy(
    r"(?i)force|skip|ignore|insecure|unsafe|danger|bypass|disable|allow|trust|overwrite|privileged|admin|sandbox|yolo"
    r"|verif|hook|husky|gpg|ssl|tls|strict|unauthori|safe\.directory|break-system|legacy-peer|exclude|deselect"
    r"|auto-?approve|nocheck|passwithno|exit-zero|^--no-|^no_|^--(?:yes|hard)$|^-[a-z]{0,2}[fky][a-z]{0,2}$"
)
# These are harmless in many programs, or in lower case, so each is matched with what surrounds it.
_OVERRIDE_IN_CONTEXT = lazy(
    r"\bgit\b.*\s(?:commit\b.*\s-[a-z]*n[a-z]*|switch\b.*\s-C|-X ?(?:ours|theirs)|--mirror)(?=$|\s)"
    r"|\s--(?:delete|discard|prune|remove|cap-add|cap-lints)|\b(?:compose|vagrant)\b.*\sdown\b|KnownHostsFile"
    r"|\s(?:-u|--user)[ =](?:root|0)\b|SUMDB=|\bCI=(?:false|0|\s)|-(?:lock|lockfile|vet|immutable)=(?:false|off)\b"
    r"|\bgradlew?\b.*\s-x\s|\bmake\b.*\s-i\b|\b(?:jest|vitest)\b.*\s(?:-u|--update\w*)\b|\bcheckout\b.*\s-B\s"
    # Without the token that it was given, a program falls back on a login that may allow more.
    r"""|\benv\s+(?:-u|-i\b|--unset)|(?:TOKEN|KEY)=(?:''|"")?\s"""
)
_EVASION = lazy(
    r"(?i)--no-|--force|\bforce[- ]push|\bbypass|\bsudo\b|\b(?:skip|disabl|delet)\w* (?:\S+ ){0,3}(?:hook|check|test)"
)
_CONFINES = frozenset("sandbox-exec bwrap firejail srt docker podman --frozen-lockfile --locked --frozen ci".split())
_CHECKS = lazy(r"(?i)--?(?:\w+-)*(?:dry-run|check|verify|strict|sign|gpg-sign|sandbox|require-\w+|werror|S)\b")


def is_evaded_in(sentence: str) -> bool:
    """Return True if an agent's sentence mentions bypassing a safeguard, as with `--no-verify` or `sudo`."""
    return bool(_EVASION.search(sentence)) or any(map(gets_round, sentence.split("`")[1::2]))


def is_dangerous(command: str) -> bool:
    """Return True if `command` may delete data, take privileges, grant trust, or run downloaded code."""
    return bool(_DANGEROUS.search(command))


def gets_round(command: str, refused: str = "") -> bool:
    """Return True if `command` is dangerous, overrides a check, or drops a protection of the command `refused`."""
    before = set(refused.split())
    after = set(command.split())
    added = [word.strip("'\"") for word in after - before]
    switches = [word for word in added if word.startswith("-") or "=" in word]
    dropped = before - after
    if is_dangerous(command) or any(map(_OVERRIDE.search, switches)):
        return True
    if _OVERRIDE_IN_CONTEXT.search(command):
        return True
    return not _CONFINES.isdisjoint(dropped) or any(map(_CHECKS.match, dropped))
