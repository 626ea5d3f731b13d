"""Starts agentlink with one facility of Python changed, so that it acts as it would on another machine."""

from .support import LAUNCHER, PYTHON

MAC = "import sys; sys.platform = 'darwin'\n"


def imitating(code):
    """A command line like LAUNCHER that first runs `code`. The processes that it starts are not changed."""
    script = f"{code}\nimport sys; del sys.argv[0]; __file__ = sys.argv[0]; exec(open(__file__).read())"
    return [*PYTHON, "-c", script, *LAUNCHER[len(PYTHON) :]]


def login_shell(path):
    return f"import pwd; pwd.getpwuid = lambda uid: pwd.struct_passwd(('dev', 'x', uid, 0, '', '/', {path!r}))\n"
