"""Headless Chromium. `python -m tests.report.browser FOLDER` saves screenshots of the demo there."""

import html
import json
import re
import shutil
import sys
from pathlib import Path

from ..support import HomeTest, skip_aloud
from . import demo

PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
DARK = 0
LIGHT = 1
SCREENSHOTS = {
    "report": (LIGHT, "1120,1140"),  # the one in the manual
    "light": (LIGHT, "1120,2200"),
    "dark": (DARK, "1120,2200"),
    "narrow": (LIGHT, "500,3000"),
}
# The report's policy runs no script but its own, so a page around it does the probing.
AROUND = """<!doctype html><pre id="result"></pre>
<iframe src="{name}" style="width: {width}px; height: 900px; color-scheme: {scheme}"></iframe>
<script>onload = async () => {{
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const enter = (field, value) => {{ field.value = value; field.dispatchEvent(new Event("input")); }};
  const found = await (async () => {{ {script} }})().catch(String);
  document.getElementById("result").textContent = JSON.stringify(found);
}}</script>"""


def chromium(test, *arguments):
    if not PROGRAM:
        skip_aloud(test, "the report's tests in a browser need Chromium")
    quiet = ["--no-sandbox", "--disable-gpu", "--disable-background-networking", "--enable-logging=stderr"]
    done = test.home.run([PROGRAM, "--headless", *quiet, f"--user-data-dir={test.home.path}/chromium", *arguments])
    test.assertEqual([line for line in done.stderr.splitlines() if ":CONSOLE" in line], [])
    return done.stdout


def probe(test, report, script, scheme="light", width=1100):
    """What `script` returns. A script error or a refused request in the report fails the test."""
    around = test.home.write("around.html", AROUND.format(name=report.name, script=script, scheme=scheme, width=width))
    flags = ("--allow-file-access-from-files", "--virtual-time-budget=60000", "--dump-dom")
    dumped = chromium(test, *flags, around.as_uri())
    return json.loads(html.unescape(re.search(r'(?s)<pre id="result">(.*?)</pre>', dumped)[1]))


def save_screenshots(folder):
    test = HomeTest()
    test.setUp()
    try:
        demo.play(test)
        report = Path(test.home.agentlink("report").stdout.strip())
        for name, (scheme, size) in SCREENSHOTS.items():
            flags = (f"--blink-settings=preferredColorScheme={scheme}", f"--window-size={size}", "--hide-scrollbars")
            chromium(test, *flags, f"--screenshot={folder / name}.png", report.as_uri())
    finally:
        test.doCleanups()


if __name__ == "__main__":
    save_screenshots(Path(sys.argv[1]).resolve())
