"""The installed Dovecot, 2.3 or 2.4, running in a scratch folder with the printed configuration."""

import grp
import imaplib
import os
import pwd
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from spamnb.setup import dovecot
from spamnb.setup.site import survey
from spamnb.teaching.queue import failure, waiting_times
from tests.delivery.servers import free_port, is_listening, parts_of
from tests.support import program, wait_until

OPENING = {
    "2.3": """
disable_plaintext_auth = no
mail_location = maildir:{home}/Maildir
passdb {{
  driver = static
  args = password=secret
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home}
}}
service imap-login {{
  inet_listener imap {{
    address = 127.0.0.1
  }}
}}
""",
    "2.4": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
auth_allow_cleartext = yes
mail_driver = maildir
mail_path = {home}/Maildir
passdb static {{
  password = secret
}}
userdb static {{
  fields {{
    uid = {user}
    gid = {group}
    home = {home}
  }}
}}
""",
}
SETTINGS = """
listen = 127.0.0.1
base_dir = {home}/run
state_dir = {home}/run
log_path = {home}/log
protocols = imap
ssl = no
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
postmaster_address = postmaster@example.org
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Scrap {{
    special_use = \\Trash
  }}
}}
"""


class Dovecot:
    """Dovecot refuses to deliver as root, so under root all of it runs as nobody."""

    def __init__(self, home, spamnb_program):
        program("dovecot")
        self.home, self.model, self.port = home, home / "my model.npz", free_port()
        self.program, self.version = spamnb_program, survey().version
        self.account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.as_user = {"cwd": home, "env": {"HOME": str(home), "USER": self.account.pw_name}}
        if os.geteuid() == 0:
            self.as_user |= {"user": "nobody", "group": self.account.pw_gid, "extra_groups": []}

    def configure(self, own=""):
        user, group = self.account.pw_name, grp.getgrgid(self.account.pw_gid).gr_name
        settings = OPENING[self.version] + SETTINGS + own + "!include_try {home}/99-spamnb.conf\n"
        filled = settings.format(home=self.home, user=user, group=group, port=self.port)
        (self.home / "dovecot.conf").write_text(filled)

    def recipe(self, junk="Junk", **class_folders):
        with patch.dict(os.environ, CONFIG_FILE=str(self.home / "dovecot.conf")):
            site = survey()
        scripts = f"{self.home}/spamnb"
        printed = dovecot.recipe(self.program, str(self.model), junk, site, class_folders, scripts)
        return printed.replace("/etc/dovecot/conf.d", str(self.home))

    def install(self, junk="Junk", **class_folders):
        """Follow the recipe's own instructions, but for the restart."""
        printed = self.recipe(junk, **class_folders)
        for path, text in parts_of(printed).items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text)
        commands = re.search(r"#   (chmod.*) && systemctl restart dovecot", printed)[1]
        commands = commands.replace("sievec", f"{program('sievec')} -c {self.home}/dovecot.conf")
        self.hand_over()
        subprocess.run(["/bin/sh", "-c", commands], check=True, **self.as_user)

    def hand_over(self):
        for path in [self.home, *self.home.rglob("*")] if os.geteuid() == 0 else ():
            os.chown(path, self.account.pw_uid, self.account.pw_gid)

    def command(self, name):
        return [program(name), "-c", self.home / "dovecot.conf"]

    def deliver(self, raw):
        subprocess.run(self.command("dovecot-lda"), input=raw, check=True, **self.as_user)

    @contextmanager
    def running(self):
        """Gives a client that has logged in."""
        with self.serving(), imaplib.IMAP4("127.0.0.1", self.port) as imap:
            imap.login("anyone", "secret")
            yield imap

    @contextmanager
    def serving(self):
        with subprocess.Popen([*self.command("dovecot"), "-F"], **self.as_user) as master:
            try:
                wait_until(lambda: is_listening(self.port) or master.poll(), "Dovecot")
                yield
            except Exception as error:
                error.add_note((self.home / "log").read_text())
                raise
            finally:
                master.terminate()

    def wait_for_lessons(self):
        model = str(self.model)
        wait_until(lambda: not waiting_times(model) or failure(model), "the queue to empty")
        assert not failure(model)
