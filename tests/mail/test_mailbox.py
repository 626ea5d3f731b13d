"""What the mailbox keeps of a letter."""

from agentlink.mail import mailbox
from agentlink.store.database import Database

from ..stand_ins import ClaudeSession
from ..support import HomeTest


class Folders(HomeTest):
    def test_a_folder_that_its_label_masks_can_still_be_excluded(self):
        folder = self.home.path / "token=Zq8rT2mXv9LkP4wN7sB1"
        folder.mkdir()
        self.home.project = folder
        ticket = self.home.json("tell", ClaudeSession(self).talk("Hi", "Hello").id, "Rebased.")
        with mailbox.opened() as box:
            letter = box.get(ticket["id"])
        self.assertEqual((letter.target_folder, "[masked]" in letter.target_label), (str(folder), True))
        self.home.json("config", "exclude", str(folder))
        self.assertEqual(self.home.json("mail"), [])

    def test_a_letter_of_an_earlier_release_gets_its_folders_and_its_retry(self):
        insert = """INSERT INTO letters (id, kind, text, created_at, expires_at, sender_agent, sender_home, sender_seat,
                    target_agent, target_home, target_seat, sender_id, sender_label, target_id, target_label, detail)
                    VALUES (?, 'notice', 'Hi', 1, 2, '', '', '', 'codex', '', '', ?, ?, ?, ?, ?)"""
        sender = ("s1", "Codex session s1 in /src/café in town")
        target = ("t1", "Codex session t1 in /src/shop")
        with Database([mailbox.FILE_NAME], mailbox.MIGRATIONS[:2], write=True) as db:
            db.run(insert, "q-1", *sender, *target, "it is busy; it will be tried again")
            db.run(insert, "q-2", "", 'a program that calls itself "x in y"', "t1", "Codex session t1", "")
        with mailbox.opened() as box:
            found = [(each.sender_folder, each.target_folder, each.retrying) for each in box.everything()]
        self.assertEqual(found, [("/src/café in town", "/src/shop", 1), ("", "", 0)])
