"""Starts agentlink with one facility of Python changed, so that it acts as it would on another machine."""

from .support import LAUNCHER

MAC = "import sys; sys.platform = 'darwin'\n"


def imitating(code):
    """A command line like LAUNCHER that first runs `code`. The processes that it starts are not changed."""
    return [*LAUNCHER[:-1], "-c", f"{code}\nimport sys; exec(open(sys.argv[1]).read())", LAUNCHER[-1]]


def login_shell(path):
    return f"import pwd; pwd.getpwuid = lambda uid: pwd.struct_passwd(('dev', 'x', uid, 0, '', '/', {path!r}))\n"
