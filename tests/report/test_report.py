import html
import json
import re
from html.parser import HTMLParser
from pathlib import Path

from ..stand_ins import ClaudeSession
from ..support import LAUNCHER, HomeTest, bound_by_file_modes, make_read_only
from . import browser, demo

HOSTILE = "</script></style>\"'><img src=//example.com/x onerror=alert(1)><!--"


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


def text_of(page, section):
    inner = re.search(rf'(?s)<section id="{section}">(.*?)</section>', page)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", inner)).split())


class ReportTest(HomeTest):
    def report(self, *arguments):
        done = self.home.agentlink("report", *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return Path(done.stdout.strip())

    def page(self, *arguments):
        return self.report(*arguments).read_text("utf-8")

    def store_hostile_text(self):
        day = demo.Day(self)
        session = day.session("codex", HOSTILE, HOSTILE, 60)
        day.remember(session, 1, "task", f"{HOSTILE}\nOutcome: {HOSTILE}\x1b[2J", files=[HOSTILE], role=HOSTILE)
        day.edit(session, 2, HOSTILE)
        day.run(session, 3, HOSTILE, 900, 90, "failed", HOSTILE)
        day.send(None, session, 4, HOSTILE, HOSTILE)


class Content(ReportTest):
    def test_a_day_is_told_in_order(self):
        demo.play(self)
        page = self.page()
        self.assertRegex(
            text_of(page, "timeline"),
            "3 sessions, 2 messages.* 10:22 Retry failed payments → Store prices in cents .*Yes, an int",
        )
        self.assertRegex(
            text_of(page, "sessions"),
            r"09:08 decision Prices are whole cents.* 09:20 edit shop/money.py .* 09:34 failed pytest 3 failed.* "
            r"10:06 task Store prices in cents Totals are integers.* 10:22 message Question from “Retry",
        )
        self.assertRegex(text_of(page, "memories"), "rule Run the linter")
        saved = {row["command"]: row["saved"] for row in self.home.json("stats")}
        self.assertIn(f"pytest {saved['pytest'] / 1000:.0f} kB", text_of(page, "savings"))

    def test_what_hooks_record_is_replayed_even_once_the_transcript_is_gone(self):
        session = ClaudeSession(self).talk("Round the totals", "Done.")
        path = self.home.write("shop/cart.py", "")
        self.hook("claude", "UserPromptSubmit", session.id, prompt="Round the totals in the cart")
        edit = {"tool_name": "Edit", "tool_input": {"file_path": str(path)}, "tool_response": {}}
        self.hook("claude", "PostToolUse", session.id, **edit)
        self.assertIn("Round the totals in the cart It ended with no outcome.", text_of(self.page(), "sessions"))
        self.hook("claude", "Stop", session.id, last_assistant_message="They are rounded half up.")
        session.path.unlink()
        self.assertRegex(text_of(self.page(), "sessions"), "edit cart.py .*task Round the totals in the cart They are")

    def test_days_bounds_the_sessions_and_other_projects_are_not_shown(self):
        ClaudeSession(self).talk("The old okapi", "Yes.").age(40)
        ClaudeSession(self, "/blog").talk("A zebra", "Yes.")
        self.assertNotIn("okapi", self.page())
        everything = self.page("--days", "0")
        self.assertIn("The old okapi", text_of(everything, "timeline"))
        self.assertNotIn("zebra", everything)

    def test_what_is_excluded_forgotten_or_secret_is_not_shown(self):
        day = demo.Day(self)
        ours = day.session("claude", "Use API_TOKEN=hunter2hunter2", "main", 60)
        hidden = ClaudeSession(self, self.home.project / "private").talk("An okapi", "Yes.")
        hidden.agent = "claude"
        self.home.write("shop/.git/HEAD", "ref: refs/heads/main\n")
        day.send(hidden, ours, 1, "The okapi again", folder=hidden.cwd)
        day.send(None, ours, 2, "Mind that the quagga lives in pen four.")
        memory = day.remember(ours, 3, "decision", "The quagga lives in pen four.")
        self.assertEqual(re.findall("okapi|quagga", self.page())[:1], ["okapi"])
        self.home.agentlink("config", "exclude", json.dumps([hidden.cwd]))
        self.home.agentlink("forget", memory.id)
        self.assertEqual(re.findall("okapi|quagga|hunter2", self.page()), [])
        self.home.agentlink("config", "exclude", str(self.home.project))
        self.assertIn("exclude", self.home.agentlink("report").stderr)

    def test_stored_text_adds_no_element_and_nothing_is_loaded(self):
        self.store_hostile_text()
        page = self.page()
        elements = Elements(page).found
        self.assertEqual([tag for tag, _ in elements if tag in ("script", "img", "link", "iframe")], ["script"])
        attributes = [pair for _, found in elements for pair in found.items()]
        self.assertEqual([name for name, _ in attributes if name == "src" or name.startswith("on")], [])
        self.assertEqual({value[0] for name, value in attributes if name == "href"}, {"#"})
        self.assertEqual(re.findall(r"\x1b|url\(|@import", page), [])
        for section in ("timeline", "sessions", "memories", "savings"):
            self.assertIn(HOSTILE, text_of(page, section))


class Writing(ReportTest):
    def test_an_empty_project_gets_a_page_outside_the_repository_that_only_its_owner_reads(self):
        path = self.report()
        self.assertEqual((path.parent, path.stat().st_mode & 0o777), (self.home.path / "tmp", 0o600))
        self.assertIn("Nothing is remembered yet.", path.read_text("utf-8"))
        self.assertEqual(list(self.home.project.iterdir()), [])

    def test_the_file_can_be_named(self):
        self.home.write("shop/day.html", "x" * 100_000)
        self.assertEqual(self.report("-o", "day.html"), self.home.project / "day.html")
        self.assertTrue((self.home.project / "day.html").read_text("utf-8").endswith("</html>\n"))
        self.assertTrue(self.home.agentlink("report", "-o", "-").stdout.startswith("<!doctype html>"))
        done = self.home.agentlink("report", "-o", "missing/day.html")
        self.assertEqual((done.returncode, done.stderr.count("\n")), (1, 1))
        self.assertIn("cannot write missing/day.html: No such file", done.stderr)

    def test_it_works_on_a_read_only_store(self):
        demo.play(self)
        make_read_only(self.home.store)
        done = self.home.run([*bound_by_file_modes(self), *LAUNCHER, "report", "-o", "-"])
        self.assertIn("Run the linter", done.stdout)


class InChromium(ReportTest):
    def test_the_filter_and_the_replay_work(self):
        demo.play(self)
        script = """
            const visible = () => all("#memory-list li").filter((row) => row.offsetHeight).length;
            const reached = () => all("#session-0 [data-step]:not(.later)").map((item) => item.dataset.step).join("");
            const found = [visible()];
            enter(all("#filter")[0], "BACKEND retry"); found.push(visible());
            enter(all("#kind")[0], "decision"); found.push(visible(), all("#matches")[0].textContent);
            enter(all("#session-0 input")[0], 2); found.push(reached());
            all("#session-0 button")[0].click();
            await new Promise((done) => setTimeout(done, 20000));
            found.push(reached(), all("#session-0 button")[0].textContent);
            all(".names a")[0].click();
            return [...found, all(".replay[open]").length];"""
        self.assertEqual(browser.probe(self, self.saved(), script), [6, 2, 1, "1 of 6", "121", "123456715", "Play", 2])

    def test_an_arrow_runs_from_its_senders_lane_to_its_targets(self):
        demo.play(self)
        script = """
            const laneAt = (y) => all(".names a")[all(".lane").findIndex((lane) => {
                const box = lane.getBoundingClientRect();
                return box.top < y && y < box.bottom;
            })].textContent.split(" ")[0];
            return all(".arrow").map((arrow) => {
                const { top, bottom } = arrow.getBoundingClientRect();
                return (arrow.matches(".down") ? [top, bottom] : [bottom, top]).map(laneAt);
            });"""
        self.assertEqual(browser.probe(self, self.saved(), script), [["Retry", "Store"], ["Store", "Redesign"]])

    def test_it_reads_well_in_light_and_dark_and_hostile_text_stays_in_its_place(self):
        demo.play(self)
        self.store_hostile_text()
        script = """
            const colour = (selector, name) => getComputedStyle(all(selector)[0])[name].match(/\\d+/g).map(Number);
            for (const part of all("details")) part.open = true;
            return {
                paper: colour(".card", "backgroundColor"),
                inks: ["h1", ".quiet", "a"].map((selector) => colour(selector, "color")),
                overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
                loaded: page.images.length + frames[0].performance.getEntriesByType("resource").length,
            };"""
        for scheme, width in (("light", 1100), ("dark", 400)):
            found = browser.probe(self, self.saved(), script, scheme, width)
            paper = luminance(found["paper"])
            self.assertEqual((paper > 0.5, found["overflow"], found["loaded"]), (scheme == "light", 0, 0))
            for ink in map(luminance, found["inks"]):
                self.assertGreater((max(ink, paper) + 0.05) / (min(ink, paper) + 0.05), 4.5)

    def saved(self):
        return self.report("-o", str(self.home.path / "report.html"))


def luminance(colour):
    """As WCAG defines it."""
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (part / 255 for part in colour)]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
