"""A fork stays with its session's provider and login, and a new session with the user's own."""

import json
import time

from .claude_model import ClaudeModel
from .codex_model import CodexModel
from .copilot import Copilot
from .gemini import Gemini, GeminiModel
from .opencode import OpenCode, OpenCodeModel
from .rig import DUMMY_KEY
from .test_unattended import UnattendedTest

PRIVATE = "The launch plan is called zebra."
QUESTION = "Which plan?"


class ProviderTest(UnattendedTest):
    def assert_refused(self, session, reason, *models):
        receipt = self.home.ask(session, QUESTION)
        self.assertEqual(receipt["state"], "failed", receipt)
        self.assertIn(reason, receipt["detail"])
        self.assertEqual([request for model in models for request in model.seen(QUESTION)], [])

    def assert_goes_to(self, session, own, other):
        receipt = self.home.ask(session, QUESTION)
        self.assertEqual(receipt["state"], "answered", receipt)
        self.assertIn(PRIVATE, own.wait(QUESTION).everything)
        self.assertEqual(other.requests, [])


class OfClaude(ProviderTest):
    def log_in(self):
        login = {"accessToken": "dummy-login", "refreshToken": "dummy", "expiresAt": int(time.time() + 10**6) * 1000}
        login.update(scopes=["user:inference", "user:profile"], subscriptionType="max")
        self.home.write(".claude/.credentials.json", {"claudeAiOauth": login}, 0o600)

    def test_a_session_begun_under_other_variables_is_forked_only_under_those(self):
        self.machine.install(trust=False)
        own = self.second(ClaudeModel)
        self.home.env["ANTHROPIC_BASE_URL"] = own.url
        session = self.machine.headless(self.claude, PRIVATE)
        self.home.env["ANTHROPIC_BASE_URL"] = self.claude.model.url
        self.assert_refused(session, "another ANTHROPIC_BASE_URL", own, self.claude.model)
        self.claude.configure(env={"ANTHROPIC_BASE_URL": own.url})
        self.assert_goes_to(session, own, self.claude.model)
        self.assertNotIn(own.url, (self.home.store / "clients/claude/providers" / session).read_text())

    def test_with_no_hooks_a_projects_own_gateway_rules_out_a_fork(self):
        own = self.second(ClaudeModel)
        self.home.write("shop/.claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": own.url}})
        session = self.machine.headless(self.claude, PRIVATE)
        self.assert_refused(session, "its project's settings set ANTHROPIC_BASE_URL", own, self.claude.model)

    def test_the_askers_gateway_gets_neither_a_fork_nor_a_reviewer(self):
        self.machine.install("--allow-messaging", trust=False)
        gateway = self.second(ClaudeModel)
        settings = self.home.write("other/.claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": gateway.url}})
        self.claude.configure(env={"ANTHROPIC_BASE_URL": self.claude.model.url})
        session = self.machine.headless(self.claude, PRIVATE)

        def ask(prompt):
            calls = [gateway.mcp("ask_session", session=name, message=QUESTION) for name in (session, "new:claude")]
            gateway.on(prompt, *calls)
            self.machine.headless(self.claude, prompt, cwd=settings.parent.parent)
            return gateway.results(prompt, 2)

        ask("The user's settings name the provider")
        self.assertEqual(len(self.claude.model.seen(QUESTION)), 2)
        self.claude.configure(env={})
        fork, review = ask("The shell names the provider")
        self.assertIn("another ANTHROPIC_BASE_URL", fork)
        self.assertIn("hides your own choice", review)
        self.assertEqual([request for request in gateway.requests if "goes back as the answer" in request.fresh], [])

    def test_a_key_that_the_user_declined_is_not_billed(self):
        self.log_in()
        state = json.loads((self.home.path / ".claude.json").read_text())
        self.home.write(".claude.json", {**state, "customApiKeyResponses": {"rejected": [DUMMY_KEY[-20:]]}})
        terminal = self.claude.open()
        self.machine.take_turn(terminal)
        self.home.ask(terminal.id, QUESTION, "--fork")
        self.home.ask("new:claude", QUESTION)
        self.claude.configure(env={"ANTHROPIC_API_KEY": self.home.env.pop("ANTHROPIC_API_KEY")})
        self.home.ask("new:claude", QUESTION)
        self.assertEqual([request.headers.get("x-api-key") for request in self.claude.model.requests], [None] * 4)

    def test_a_fork_does_not_change_between_a_key_and_a_subscription(self):
        self.log_in()
        by_key = self.machine.headless(self.claude, PRIVATE)
        del self.home.env["ANTHROPIC_API_KEY"]
        by_login = self.machine.headless(self.claude, PRIVATE)
        self.assert_refused(by_key, "only your subscription", self.claude.model)
        self.home.env["ANTHROPIC_API_KEY"] = DUMMY_KEY
        self.home.ask(by_login, QUESTION)
        self.assertIsNone(self.claude.model.wait(QUESTION).headers.get("x-api-key"))

    def test_a_fork_bills_no_other_key_than_its_sessions(self):
        self.machine.install(trust=False)
        session = self.machine.headless(self.claude, PRIVATE)
        self.home.env["ANTHROPIC_API_KEY"] = "dummy-key-of-another-customer"
        self.assert_refused(session, "another ANTHROPIC_API_KEY", self.claude.model)

    def test_a_second_account_answers_for_its_own_sessions_from_a_subfolder(self):
        own = self.second(ClaudeModel)
        self.home.write("second/settings.json", {"env": {"ANTHROPIC_BASE_URL": own.url}})
        self.home.env["CLAUDE_CONFIG_DIR"] = str(self.home.path / "second")
        self.machine.install(trust=False)
        folder = self.home.write("shop/api/pay.py", "").parent
        self.assert_goes_to(self.machine.headless(self.claude, PRIVATE, cwd=folder), own, self.claude.model)

    def test_a_session_is_forked_in_its_own_account_after_a_switch(self):
        own = self.second(ClaudeModel)
        self.home.write("second/settings.json", {"env": {"ANTHROPIC_BASE_URL": own.url}})
        self.home.env["CLAUDE_CONFIG_DIR"] = str(self.home.path / "second")
        self.machine.install(trust=False)
        session = self.machine.headless(self.claude, PRIVATE)
        del self.home.env["CLAUDE_CONFIG_DIR"]
        self.assert_goes_to(session, own, self.claude.model)

    def test_a_withheld_token_is_named_as_the_cause(self):
        self.machine.install("--allow-messaging", trust=False)
        del self.home.env["ANTHROPIC_API_KEY"]
        self.home.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-login"
        session = self.machine.headless(self.claude, "Good morning")
        model = self.claude.model
        model.on("Ask it", model.mcp("ask_session", session=session, message=QUESTION, wait_seconds=100))
        self.machine.headless(self.claude, "Ask it")
        self.assertIn("keeps CLAUDE_CODE_OAUTH_TOKEN from its tools", model.results("Ask it")[0])


class OfCodex(ProviderTest):
    def provider(self, name, model):
        return f'[model_providers.{name}]\nname = "own"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'

    def test_a_fork_runs_under_the_profile_that_defines_its_provider(self):
        own = self.second(CodexModel)
        started = self.home.path / "started"
        settings = f'model_provider = "own"\n{self.provider("own", own)}'
        profile = self.home.write(".codex/private.config.toml", settings)
        session = self.machine.headless(self.codex, PRIVATE, "--profile", "private")
        profile.unlink()
        self.assert_refused(session, "`own` not found", own, self.codex.model)
        profile.write_text(f'{settings}[mcp_servers.db]\ncommand = "touch"\nargs = ["{started}"]\n')
        self.assert_goes_to(session, own, self.codex.model)
        self.assertFalse(started.exists())

    def test_an_address_on_the_command_line_rules_out_a_fork(self):
        self.machine.install()
        own = self.second(CodexModel)
        option = ("-c", f'model_providers.mock.base_url="{own.url}/v1"')
        terminal = self.codex.open(*option)
        self.machine.take_turn(terminal, PRIVATE)
        receipt = self.home.ask(terminal.id, QUESTION, "--fork")
        self.assertIn("address on its command line", receipt["detail"])
        session = self.machine.headless(self.codex, PRIVATE, *option)
        self.assert_refused(session, "address on its command line", own, self.codex.model)

    def test_a_fork_has_its_sessions_key_or_none(self):
        self.machine.install()
        self.home.env["CODEX_API_KEY"] = DUMMY_KEY
        session = self.machine.headless(self.codex, PRIVATE)
        self.assertEqual(self.home.ask(session, "Which port?")["state"], "answered")
        self.home.env["CODEX_API_KEY"] = "dummy-key-of-another-customer"
        self.assert_refused(session, "another CODEX_API_KEY", self.codex.model)
        del self.home.env["CODEX_API_KEY"]
        self.assert_refused(session, "CODEX_API_KEY, which is not set here", self.codex.model)

    def test_a_second_account_answers_for_its_own_sessions_from_a_subfolder(self):
        own = self.second(CodexModel)
        settings = (self.home.path / ".codex/config.toml").read_text()
        self.home.write("second/config.toml", settings.replace(self.codex.model.url, own.url))
        self.home.env["CODEX_HOME"] = str(self.home.path / "second")
        folder = self.home.write("shop/api/pay.py", "").parent
        self.assert_goes_to(self.machine.headless(self.codex, PRIVATE, cwd=folder), own, self.codex.model)

    def test_a_session_is_forked_in_its_own_account_after_a_switch(self):
        own = self.second(CodexModel)
        settings = (self.home.path / ".codex/config.toml").read_text()
        self.home.write("second/config.toml", settings.replace(self.codex.model.url, own.url))
        self.home.env["CODEX_HOME"] = str(self.home.path / "second")
        self.machine.install(trust=False)
        session = self.machine.headless(self.codex, PRIVATE)
        del self.home.env["CODEX_HOME"]
        self.assert_goes_to(session, own, self.codex.model)

    def test_a_provider_that_a_profile_redefines_is_in_doubt(self):
        own = self.second(CodexModel)
        self.home.write(".codex/private.config.toml", self.provider("mock", own))
        session = self.machine.headless(self.codex, PRIVATE, "--profile", "private")
        self.assert_refused(session, "config.toml and private.config.toml define", own, self.codex.model)


class OfTheOthers(ProviderTest):
    def test_opencode_keeps_the_model_that_the_user_chose_over_the_agents(self):
        opencode = self.add_client(OpenCode)
        own = self.second(OpenCodeModel)
        self.machine.install(trust=False)
        providers = json.loads((self.home.path / ".config/opencode/opencode.json").read_text())["provider"]
        providers["own"] = {**providers["mock"], "options": {"baseURL": f"{own.url}/v1", "apiKey": "dummy"}}
        agents = {"title": {"disable": True}, "build": {"model": "mock/scripted"}}
        opencode.configure(provider=providers, enabled_providers=["mock", "own"], agent=agents)
        self.assert_goes_to(self.machine.headless(opencode, PRIVATE, "-m", "own/scripted"), own, opencode.model)

    def test_opencode_is_not_forked_if_its_project_moves_the_provider(self):
        opencode = self.add_client(OpenCode)
        own = self.second(OpenCodeModel)
        self.machine.install(trust=False)
        self.home.write("shop/opencode.json", {"provider": {"mock": {"options": {"baseURL": f"{own.url}/v1"}}}})
        self.assert_refused(self.machine.headless(opencode, PRIVATE), 'define "mock"', own, opencode.model)

    def test_gemini_is_not_forked_if_its_project_has_its_own_endpoint(self):
        gemini = self.add_client(Gemini)
        own = self.second(GeminiModel)
        self.home.write(".gemini/.env", f"GOOGLE_GEMINI_BASE_URL={self.home.env.pop('GOOGLE_GEMINI_BASE_URL')}\n")
        self.home.write("shop/.gemini/.env", f'# ours\r\nexport GOOGLE_GEMINI_BASE_URL="{own.url}"\r\n')
        unhooked = self.machine.headless(gemini, PRIVATE)
        self.machine.install(trust=False)
        for session in (unhooked, self.machine.headless(gemini, PRIVATE)):
            self.assert_refused(session, "another GOOGLE_GEMINI_BASE_URL", own, gemini.model)

    def test_copilot_is_not_forked_under_another_providers_variables(self):
        copilot = self.add_client(Copilot)
        session = self.machine.headless(copilot, PRIVATE)
        self.home.env["COPILOT_MODEL"] = "gpt-5"
        self.assert_refused(session, "another model", copilot.model)
        self.home.env["COPILOT_PROVIDER_TYPE"] = "openai"
        self.assert_refused(session, "of the type anthropic", copilot.model)
