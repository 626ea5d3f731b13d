"""Hook events for the tests of faults."""

import json

from ..stand_ins import pytest_output


def event(home, name, session="s", **fields):
    return json.dumps({"session_id": session, "cwd": str(home.project), "hook_event_name": name, **fields})


def after_pytest(home, count, session="s"):
    result = {"stdout": pytest_output(count), "stderr": "", "interrupted": False}
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest -v"}, "tool_response": result}
    return event(home, "PostToolUse", session, **call)


def after_edit(home, file, session="s"):
    path = str(home.write(f"shop/{file}", "total = 1\n"))
    call = {"tool_name": "Write", "tool_input": {"file_path": path}, "tool_response": {"filePath": path}}
    return event(home, "PostToolUse", session, **call)
