"""How long a lock is waited for, on a clock that the test turns."""

from unittest import mock

from agentlink.store import database

from ..support import HomeTest


class Waiting(HomeTest):
    def setUp(self):
        super().setUp()
        self.now = 0.0
        for patch in (
            mock.patch.object(database, "time", mock.Mock(monotonic=lambda: self.now, sleep=self.sleep)),
            mock.patch.object(database.Patience, "_gave_up_at", float("-inf")),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def sleep(self, seconds):
        self.now += seconds

    def wait(self, *names, in_hook, modified=lambda path: 1):
        with mock.patch.object(database.waits, "is_hook", in_hook):
            with mock.patch.object(database.files, "modified_at", modified):
                for name in names:
                    waiting = database.Patience(name)
                    while waiting.should_retry():
                        pass
        return self.now

    def test_a_hook_gives_up_well_within_two_seconds_however_many_databases_are_stuck(self):
        self.assertAlmostEqual(self.wait("project.db", "mail.db", "project.db", in_hook=True), 1.4, delta=0.1)

    def test_a_command_waits_longer(self):
        self.assertAlmostEqual(self.wait("project.db", in_hook=False), 10, delta=0.1)

    def test_a_queue_that_moves_is_waited_for_but_not_for_ever(self):
        self.assertAlmostEqual(self.wait("project.db", in_hook=False, modified=lambda _: int(self.now)), 60, delta=0.1)
