"""From an imaps:// or imap:// address to a logged-in connection."""

import getpass
import ipaddress
import re
import socket
import ssl
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from imapclient.exceptions import (
    IMAPClientAbortError,
    IMAPClientError,
    IMAPClientReadOnlyError,
    LoginError,
    ProtocolError,
)

from spamnb.errors import SpamnbError, reason
from spamnb.ledger.senders import key_of
from spamnb.sorting.accounts import failures
from spamnb.sorting.accounts.client import Client
from spamnb.sorting.accounts.failures import TryLater

_PORTS = {"imaps": 993, "imap": 143}
_TIMEOUT_SECONDS = 120
_PASSING_TROUBLE = re.compile(
    r"(?i)\[(?:INUSE|LIMIT|SERVERBUG)\]|unavailable|(?:server|system) error|again later"
    r"|throttl|not connected"
    r"|(?:too many|maximum number of)[\w ]* (?:connections|sessions)|temporar|exceeded .* limits"
)
"""What servers say when the same command may well work later."""
_DAILY_LIMIT = r"(?i)exceeded .* limits|bandwidth limit|fetch failed: \[OVERQUOTA"
_NOT_NOW = (
    r"(?i)throttled|rate limit|too many [\w ]*(?:commands|requests|connections|sessions)"
    r"|token ?expired|\[(?:EXPIRED|AUTHENTICATIONFAILED)"
)
_NO_MAILBOX = r"(?i)but not connected|CONTACTADMIN|account [\w ]*(?:disabled|suspended|locked)"
"""These three are what servers say when they refuse the whole account."""
_NOT_IMAP = r"unexpected (?:tagged )?response|unterminated line"
"""How the library says that a line is no answer of IMAP's."""
_QUOTED = r"""\[?\bb(['"])((?:\\.|[^\\])*?)\1\]?"""
"""Bytes, as Python shows them in the library's errors."""
_TOKEN_CURE = (
    "if it lasts, authorise the token's program again, and check its scope and that IMAP is on. "
    "Google's tokens last seven days while their application is in Testing"
)
_WRONG_PASSWORD = re.compile(r"(?i)^(?!.*\[UNAVAILABLE]).*(?:AUTHENTICATIONFAILED|password)")
"""A refusal that blames the password is final, whatever else it says."""
_NOT_RUN = (126, 127)
"""The shell's statuses for a command that it cannot start."""


class Server(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "Server":
        """Read an address. No error repeats it, in case it holds a password after all."""
        if ":" in url.partition("://")[2].rpartition("@")[0]:
            cure = "leave it out, and use --password-command or the prompt"
            raise SpamnbError(f"a password in the address would show in every process list; {cure}")
        with suppress(ValueError):
            parts = urlsplit(url)
            user, rest = unquote(parts.username or ""), parts.path.strip("/") + parts.query
            whole = parts.scheme in _PORTS and user and user.isprintable() and not rest
            if whole and parts.hostname and parts.hostname.encode("idna"):
                return cls(parts.scheme, user, parts.hostname, parts.port or _PORTS[parts.scheme])
        raise SpamnbError(
            "that is no IMAP account; write imaps://user@host or imaps://user@host:port"
        )

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{quote(self.user, safe='@')}@{host}:{self.port}"

    @property
    def on_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"


class Login:
    """Opens connections to one server, and explains their failures."""

    def __init__(
        self, url: str, password_command: str | None, xoauth2: bool, authorities: str | None
    ) -> None:
        self.server, self._command, self._xoauth2 = Server.parse(url), password_command, xoauth2
        self._authorities, self._secret = authorities, ""
        self._last_lines: Sequence[bytes] = ()

    def connect(self, refused_mark: str = "") -> Client:
        """Log in. Each way has its own connection, since a server may hang up on a refusal."""
        self._secret, user = self._ask(), self.server.user
        if (mark := key_of(f"{self.server.url} {self._secret}")[:2].hex()) == refused_mark:
            raise failures.LoginPutOff(
                f"{self.server.host} has refused this password several times, so it is tried only "
                "once an hour; correct it, or run `spamnb sort` in a terminal to try it now"
            )
        refusal = LoginError("it takes only plain ASCII names and passwords")
        with self.explained(), ExitStack() as unused:
            client = self._open(unused)
            for number, method in enumerate(methods := self._methods(client)):
                if number:
                    unused.close()
                    client = self._open(unused)
                try:
                    getattr(client, method)(user, self._secret)
                except LoginError as error:
                    words = str(error)
                    if re.search(f"socket error|{_NOT_IMAP}", words):  # no refusal at all
                        raise IMAPClientAbortError(error) from None
                    if _PASSING_TROUBLE.search(words) and not _WRONG_PASSWORD.search(words):
                        raise
                    refusal = error
                else:
                    unused.pop_all()
                    return client
        refused = f"{self.server.host} refused the login of {user}: {self.quote(refusal)}"
        if methods and methods[0].startswith("oauth"):
            raise failures.TokenRefused(f"{refused}; {_TOKEN_CURE}")
        cure = "check the user and the password; some hosts need an app password or --xoauth2"
        raise failures.LoginRefused(f"{refused}; {cure}", mark)

    def _open(self, cleanup: ExitStack) -> Client:
        """Open a connection on which a password may be sent."""
        server, context = self.server, self._tls_context()
        implicit = server.scheme == "imaps"
        try:
            client = Client(
                server.host,
                server.port,
                ssl=implicit,
                ssl_context=context,
                timeout=_TIMEOUT_SECONDS,
            )
        except IMAPClientError as error:  # its greeting turned us away
            raise IMAPClientAbortError(error) from None
        cleanup.callback(client.hang_up)
        self._last_lines = client.last_lines
        # The library sends some commands in two pieces, and each would wait 40 ms.
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not implicit:
            self._start_tls(client, context)
        return client

    def _ask(self) -> str:
        """Get the password. The command runs for each connection, since a token expires."""
        if self._command is None:
            if not (self._secret or (sys.stdin and sys.stdin.isatty())):
                raise SpamnbError(
                    "there is no terminal to ask for the password; add --password-command"
                )
            with suppress(EOFError):
                return self._secret or getpass.getpass(f"Password for {self.server.url}: ")
            raise SpamnbError("no password was typed; type it, or add --password-command")
        done = subprocess.run(self._command, shell=True, stdout=subprocess.PIPE)
        secret = done.stdout.decode("utf-8-sig", "replace").partition("\n")[0].removesuffix("\r")
        if done.returncode or not secret:
            fault = f"ended with status {done.returncode}" if done.returncode else "printed nothing"
            # A password store may still be locked, as it is at boot.
            raise (failures.LoginFailed if done.returncode in _NOT_RUN else failures.NotLoggedIn)(
                f"the password command {fault}; it must print the password on its first line"
            )
        return secret

    def _tls_context(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self._authorities)
        except OSError as error:
            cause = f"cannot read the certificates in {self._authorities}: {reason(error)}"
            raise SpamnbError(f"{cause}; correct ssl_cert_file in accounts.toml") from None

    def _start_tls(self, client: Client, context: ssl.SSLContext) -> None:
        if self.server.on_loopback and not client.has_capability("LOGINDISABLED"):
            return
        if not client.has_capability("STARTTLS"):
            cause = f"{self.server.host} offers no STARTTLS, so the password was not sent"
            raise SpamnbError(f"{cause}; use imaps://")
        client.starttls(context)

    def _methods(self, client: Client) -> list[str]:
        """Name the client's methods of logging in that are worth a try."""
        offers = client.has_capability
        takes_passwords = offers("AUTH=PLAIN") or offers("AUTH=LOGIN")
        bearer = ["oauthbearer_login"] if offers("AUTH=OAUTHBEARER") else []
        if self._xoauth2 or (offers("AUTH=XOAUTH2") and not takes_passwords):
            return bearer if bearer and not offers("AUTH=XOAUTH2") else ["oauth2_login"]
        methods = ["plain_login"] if offers("AUTH=PLAIN") else []
        # iCloud has offered PLAIN and refused it. But LOGIN cannot carry every character.
        if re.fullmatch(r"[\w.@+=/-]+ [ -~]+", f"{self.server.user} {self._secret}", re.ASCII):
            methods.append("login")
        return methods if takes_passwords else methods + bearer

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn whatever the library raises into one line."""
        where = f"{self.server.host}:{self.server.port}"
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            cure = "check the host's name, or name your own authority's file in SSL_CERT_FILE"
            raise SpamnbError(
                f"the certificate of {where} is not trusted: {error.verify_message}; {cure}"
            ) from None
        except IMAPClientReadOnlyError:
            raise SpamnbError(f"{where} has the folder read-only; check its rights") from None
        except (ProtocolError, ValueError, LookupError, TypeError, AssertionError) as error:
            raise SpamnbError(self._not_understood(where, error)) from None  # its parsers' errors
        except (OSError, IMAPClientError) as error:
            raise self._failure(where, error) from None

    def _failure(self, where: str, error: Exception) -> SpamnbError:
        """Tell a refusal of the account from one of a command, and both from a lost connection."""
        answer = f"{where} answered: {self.quote(error)}"
        if re.search(_NOT_IMAP, str(error)):  # the rest of that answer is still on its way
            return TryLater(self._not_understood(where, error))
        if re.search(_DAILY_LIMIT, str(error)):
            return failures.AccountRefused(f"{answer}; try again in 24 hours")
        if re.search(_NOT_NOW, str(error)):
            return failures.AccountRefused(f"{answer}; try again in a few minutes")
        if re.search(_NO_MAILBOX, str(error)):
            cure = "check that IMAP is switched on, the mailbox's name, and any token's scope"
            return failures.NotLoggedIn(f"{answer}; try again soon, and if it lasts, {cure}")
        if isinstance(error, OSError | IMAPClientAbortError):
            cure = "check the network, the port, and whether it is imaps:// or imap://"
            return TryLater(f"no connection to {where}: {self.quote(error)}; {cure}")
        if _PASSING_TROUBLE.search(str(error)):
            return failures.ServerBusy(f"{answer}; try again later")
        return SpamnbError(f"{answer}; check the account's quota and rights")

    def _not_understood(self, where: str, error: Exception) -> str:
        """Quote the line that holds what the library's error quotes, or else the last one."""
        lines = [each.decode(errors="replace") for each in self._last_lines]
        piece = next((found[2] for found in re.finditer(_QUOTED, str(error))), "")
        line = self.quote(next((each for each in lines if piece in each), piece or error))
        cure = "if it lasts, check the port, or tell the server's administrator"
        return f'{where} gave an answer that cannot be understood: "{line}"; {cure}'

    def quote(self, said: BaseException | str) -> str:
        """Give the server's words without the password, since it may repeat a refused command."""
        words = said if isinstance(said, str) else reason(said)
        words = re.sub(rf"(?<!\w){re.escape(self._secret)}(?!\w)|[\w+/]{{24,}}=*", "...", words)
        return re.sub(_QUOTED, r"\2", words)[:200].rstrip(".")
