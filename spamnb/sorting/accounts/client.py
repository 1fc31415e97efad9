"""The library's IMAP client, bearing those odd answers whose meaning is clear."""

import re
import socket
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

_LISTED = rb'\((.*?)\) *(?:NIL|"\\?(.)"|"") +(?:"((?:[^"\\]|\\.)*)"|(.*\S))'
"""A folder's attributes, its separator, and its name, which some servers forget to quote."""


def has_news(answers: Iterable[tuple[Any, ...]]) -> bool:
    """Say whether a server's unasked answers tell of a change. OK only keeps a connection alive."""
    return any(answer[0] != b"OK" for answer in answers)


class Client(IMAPClient):  # type: ignore[misc]
    def _create_IMAP4(self) -> Any:
        imap, self.last_lines = super()._create_IMAP4(), deque[bytes](maxlen=20)
        get_line, get_response = imap._get_line, imap._get_response

        def mended_line() -> bytes:
            line: bytes = get_line()
            if line.startswith(b"*"):
                self.last_lines.appendleft(line)
            if line.startswith(b"["):  # Exchange 2013 sends a move's COPYUID alone
                return b"* OK " + line
            return line + b" " if re.fullmatch(rb"\w+ (OK|NO|BAD)", line) else line

        def response_after_blank_lines() -> Any:
            while True:
                try:
                    return get_response()
                except IMAPClientAbortError as error:
                    if str(error) != "unexpected response: b''":
                        raise

        imap._get_line, imap._get_response = mended_line, response_after_blank_lines
        return imap

    def hang_up(self) -> None:
        with suppress(OSError):
            self.shutdown()

    def take_code(self, name: str) -> list[bytes]:
        """Give the arguments of a response code, if it has come since it was last taken."""
        return list((self._imap.response(name)[1][-1] or b"").split())

    def search(self, criterion: str) -> set[int]:
        """Search a whole folder, in as many parts as the server's limit asks for (RFC 9738)."""
        found, below, query = set[int](), 2**32, criterion
        while below > 1:
            lines = self._raw_command_untagged(b"SEARCH", query.encode().split())  # mox sends many
            found |= {int(uid) for line in lines if line for uid in line.split(b"(")[0].split()}
            if not (limit := self.take_code("MESSAGELIMIT")):
                break
            lowest = int(limit[1]) if limit[1:] else min(found, default=below)
            if lowest >= below:
                raise IMAPClientError("[MESSAGELIMIT], with no way to list the rest of the folder")
            below, query = lowest, f"UID 1:{lowest - 1} {criterion}"
        return found

    def fetch(self, uids: list[int], items: list[str]) -> dict[int, Any]:
        answers = dict(super().fetch(uids, items))
        if self.take_code("MESSAGELIMIT") and answers:
            answers |= self.fetch([uid for uid in uids if uid not in answers], items)
        return answers

    def idle(self) -> bool:
        """Start IDLE, and say whether the server told of news as it agreed."""
        self._idle_tag, news = self._imap._command("IDLE"), False
        while (line := self._imap._get_response()) is not None:
            if line.startswith(self._idle_tag):
                raise IMAPClientError(line.decode(errors="replace"))
            news = True
        return news or has_news(self.idle_check(0))

    def _poll_socket(self, sock: socket.socket, timeout: float | None = None) -> Any:
        """Let `idle_check(0)` read without polling, since a poll misses lines already buffered."""
        return timeout == 0 or super()._poll_socket(sock, timeout)

    def _proc_folder_list(self, lines: list[Any]) -> list[tuple[list[bytes], bytes, bytes]]:
        folders = []
        for line in filter(None, lines):
            text, literal = line if isinstance(line, tuple) else (line, b"")
            if not (parts := re.match(_LISTED, text)):
                raise ValueError(text)
            attributes, separator, quoted, bare = parts.groups(b"")
            name = literal or bare or re.sub(rb"\\(.)", rb"\1", quoted)
            folders.append((attributes.split(), separator, name))
        return folders
