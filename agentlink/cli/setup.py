"""install, uninstall and doctor."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict

from ..install import doctor, installer
from . import printing


def install_command(given: Namespace) -> int:
    if given.print:
        printing.text(*installer.entries(given.agent, given.allow_messaging))
    else:
        printing.text(*installer.install(given.agent, given.allow_messaging, given.dry_run))
    return 0


def uninstall_command(given: Namespace) -> int:
    printing.text(*installer.uninstall(given.agent, given.purge))
    return 0


def doctor_command(given: Namespace) -> int:
    checks = doctor.examine()
    if given.json:
        printing.data([asdict(check) for check in checks])
    else:
        printing.text(*(f"{'ok ' if check.ok else 'FIX'}  {check.name:15} {check.detail}" for check in checks))
    if failed := [check.name for check in checks if not check.ok]:
        printing.warn(f"to fix, as shown above: {', '.join(failed)}")
    return 1 if failed else 0
