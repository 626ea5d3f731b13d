"""The timeouts, in seconds, for locks and for other programs, and two flags that say when to use shorter ones.

Refer to a timeout as `waits.NAME` at the place of the wait, and do not copy it. The tests multiply every number here so
that they pass on a busy machine, and also run each timeout once at its real value.
"""

GIT_CALL = 1.0  # unless the caller gives another limit
GIT_IN_HOOK = 3.0  # for all of a hook's calls together, so that a slow git leaves time for the rest of its work
GIT_FOR_COMMAND = 10.0  # for one call on behalf of `why`, a handoff or a review
DIFF = 20.0  # for all the files of a reviewer's diff
CHANGED_FILES = 1.5
CATCH_UP = 2.0
COLLISIONS = 3.0

STALLED_LOCK = 10.0  # while the locked database does not change
STALLED_LOCK_IN_HURRY = 1.4
BUSY_LOCK = 60.0  # while other writers keep coming first

INDEXING = 3.0  # where a model or another machine waits for a search; it leaves time to answer within five
LEARNING = 20.0  # before a command answers from what it has learned so far
HELD_OUTPUT = 3.5  # a server's first line, or a slow build's latest, is shown after this long

CLIENT_SERVER = 15.0  # for a reply from a client's own server
SHELL_START = 5.0
OWN_SERVER = 10.0  # for `doctor`'s handshake
PYTHON_PROBE = 10.0
SSH_LOGIN = 10.0
PS = 5.0

is_hook = False  # set by a hook's entry
is_filtering = False  # set while a command's output is held back, to be cut and stored
