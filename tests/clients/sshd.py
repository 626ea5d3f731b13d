"""A real sshd, with its own network, user database, keys and configuration.

ssh finds `~/.ssh` through the user database and not through HOME. So both it and sshd run where /etc/passwd names only
the scratch homes, and /etc/ssh is empty.
"""

import os
import shlex
import shutil
import subprocess

from ..support import skip_aloud, wait_for

SSHD = os.environ.get("SSHD_BIN")
_START = """set -e
ip link set lo up
mount --bind passwd /etc/passwd
[ ! -d /etc/ssh ] || mount -t tmpfs none /etc/ssh
mount -t tmpfs -o mode=755 none /run
mkdir /run/sshd
exec "$@"
"""


class Sshd:
    """Lets the home `near` log in to the home `far`, as the host `box`."""

    def __init__(self, test, near, far, shell="/bin/sh"):
        if not SSHD or os.geteuid() or not all(map(shutil.which, ("ssh", "unshare", "nsenter", "ip"))):
            skip_aloud(test, "the tests over ssh need SSHD_BIN, ssh, unshare, nsenter, ip and root")
        self.near = near
        folder = far.path / "sshd"
        users = [
            ("root", 0, near.path, "/bin/sh"),
            ("far", 0, far.path, shell),
            ("sshd", 65534, "/run/sshd", "/bin/false"),
        ]
        far.write("sshd/passwd", "".join(f"{name}:x:{id}:{id}::{home}:{sh}\n" for name, id, home, sh in users))
        self.host_key = self.new_key("host")
        self.key = self.new_key("login")
        far.write("sshd/authorized", self.key.with_suffix(".pub").read_text())
        settings = ["ListenAddress 127.0.0.1:2222", f"HostKey {self.host_key}", "PidFile none", "AllowUsers far"]
        settings += [f"AuthorizedKeysFile {folder}/authorized", "StrictModes no", "UsePAM no"]
        # Newer versions run helpers, which lie beside an unpacked sshd and not where it expects them.
        for name in ("session", "auth"):
            if os.path.exists(helper := os.path.join(os.path.dirname(SSHD), f"../lib/openssh/sshd-{name}")):
                settings.append(f"Sshd{name.title()}Path {helper}")
        config = far.write("sshd/config", "\n".join(settings) + "\n")
        log = far.write("sshd/log", "")
        with log.open("w") as errors:
            argv = ["unshare", "-n", "-m", "sh", "-c", _START, "sh", SSHD, "-D", "-e", "-f", config]
            env = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
            self.process = subprocess.Popen(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stderr=errors)
        test.addCleanup(self.stop)
        wait_for(lambda: "Server listening" in log.read_text() or self.process.poll() is not None, "sshd")
        test.assertIsNone(self.process.poll(), log.read_text())
        inside = shlex.join(["nsenter", "-t", str(self.process.pid), "-n", "-m", shutil.which("ssh")])
        program = near.program("ssh", f'#!/bin/sh\nexec {inside} "$@"\n')
        test.assertEqual(shutil.which("ssh", path=near.env["PATH"]), str(program))
        self.configure(f"IdentityFile {self.key}")
        self.trust(self.host_key)
        near.agentlink("config", "hosts", "box")

    def new_key(self, name):
        path = self.near.path / "keys" / name
        path.parent.mkdir(exist_ok=True)
        done = self.near.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", path])
        assert done.returncode == 0, done.stderr
        return path

    def configure(self, *lines):
        self.near.write(
            ".ssh/config", "\n".join(["Host box", "HostName 127.0.0.1", "Port 2222", "User far", *lines]), 0o600
        )

    def trust(self, key):
        self.near.write(".ssh/known_hosts", f"[127.0.0.1]:2222 {key.with_suffix('.pub').read_text()}" if key else "")

    def stop(self):
        self.process.kill()
        self.process.wait()
