"""The rows of `serve`. One client sends each message on a new connection."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.serving import ask, serving
from benchmarks.timing import spent
from benchmarks.workloads.mail import FEW, FEW_MODERN, MODERN, USUAL
from benchmarks.workloads.rows import Job, Release, Row
from tests.server import milter_client

_TO_WARM_UP = 60


def rows() -> Iterator[Row]:
    for name, rounds in {FEW: 1, FEW_MODERN: 3, MODERN: 1}.items():
        yield Row("`serve`: spamd protocol", name, partial(by_spamd, name), rounds)
        rival = "the spamd protocol", partial(by_spamd, name)
        yield Row("`serve`: milter", name, partial(by_milter, name), rounds, rival, is_new=True)


def by_spamd(name: str, release: Release) -> Job:
    address, mails = release.new_folder() / "socket", [f.read_bytes() for f in release.files(name)]
    server = serving(address, release.model(USUAL), spamnb=release.program)

    def is_stamped(number: int) -> bool:
        return b"X-Spamnb: " in ask(address, "PROCESS", mails[number])

    return _sending(is_stamped, len(mails), release.stack.enter_context(server))


def by_milter(name: str, release: Release) -> Job:
    milter = release.new_folder() / "milter"
    server = serving(milter.with_name("socket"), release.model(USUAL), "--milter", str(milter))
    conversations = [
        milter_client.connection() + milter_client.message(file.read_bytes())
        for file in release.files(name)
    ]

    def is_stamped(number: int) -> bool:
        with milter_client.Client(milter) as client:
            return "X-Spamnb" in client.send(conversations[number])[0]

    return _sending(is_stamped, len(conversations), release.stack.enter_context(server))


def _sending(is_stamped: Callable[[int], bool], count: int, server: int) -> Job:
    def send(count: int) -> None:
        if not all(map(is_stamped, range(count))):
            sys.exit("a message came back with no verdict")

    send(_TO_WARM_UP)
    return lambda _: spent(partial(send, count), server)
