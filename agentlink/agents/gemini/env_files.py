"""Finds and reads the `.env` file from which Gemini CLI loads variables. It loads only the first that it finds."""

from __future__ import annotations

import os
import re

from ... import files
from . import config_folder, user_config, users_home

_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(?:(["'`])(.*?)\2|([^#\r\n]*))""")
_TAKEN_IF_UNTRUSTED = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")


def _find(folder: str, is_trusted: bool) -> str:
    """Return the path of the .env file that Gemini CLI loads for a session in `folder`, or ""."""
    ignores_local = user_config.values("advanced", "ignoreLocalEnv", folder=folder)[:1] == [True]
    places = [os.path.abspath(folder)]
    while places[-1] != os.path.dirname(places[-1]):
        places.append(os.path.dirname(places[-1]))
    candidates = []
    for place in (*places, users_home()):
        if is_trusted:
            candidates.append(os.path.join(place, ".gemini", ".env"))
        if not ignores_local or place == users_home():
            candidates.append(os.path.join(place, ".env"))
    return next(filter(os.path.exists, candidates), "")


def _read(path: str) -> dict[str, str]:
    found = _ASSIGNMENT.findall(files.read_text(path))
    return {name: quoted or bare.strip() for name, _, quoted, bare in found}


def variables(folder: str, is_trusted: bool) -> dict[str, str]:
    """Return the variables that a session in `folder` loads from its .env file."""
    found = _read(_find(folder, is_trusted))
    return {name: value for name, value in found.items() if is_trusted or name in _TAKEN_IF_UNTRUSTED}


def of_project(folder: str) -> dict[str, str]:
    """Return the variables in the project .env file that applies in `folder`; {} if the user's global file applies."""
    path = _find(folder, is_trusted=True)
    return {} if path in (config_folder(".env"), users_home(".env")) else _read(path)
