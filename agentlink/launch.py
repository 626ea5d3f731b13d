"""A script that runs the agentlink package beside it. It works from any folder, and under `python -I -S`."""

import gc
import sys

if __name__ == "__main__":
    gc.disable()  # importing makes no garbage; see startup.begin
    import os

    if sys.argv[0] == "-c":  # how hooks start us; see agents/hook_entries.py
        del sys.argv[0]
    package = os.path.dirname(os.path.abspath(sys.argv[0]))
    compiled = os.path.join(package, "__pycache__", f"startup.{sys.implementation.cache_tag}.pyc")
    if not os.access(package, os.W_OK) and not os.path.exists(compiled):
        store = os.path.expanduser(os.environ.get("AGENTLINK_HOME") or "~/.agentlink")
        if os.path.isdir(store):
            sys.pycache_prefix = os.path.join(os.path.abspath(store), "bytecode")
    sys.path.append(os.path.dirname(package))
    __import__(os.path.basename(package) + ".__main__", fromlist=["run"]).run()
