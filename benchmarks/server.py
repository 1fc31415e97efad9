"""`spamnb serve`: large mail, 200 users, the milter, and many clients while the model changes."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import load, print_table, train_model
from benchmarks.hostile import MESSAGES
from benchmarks.serving import ask, serving
from benchmarks.timing import alternate, compile_package, resident_megabytes
from spamnb.mail.stamp import without_fields
from spamnb.model.atomic import writers_lock
from spamnb.model.model import Model
from spamnb.score.verdict import Cutoffs
from tests.server import milter_client

CLIENTS, REQUESTS, USERS, TURNS = 50, 6_000, 200, 5
OUR_FIELDS = ("X-Spamnb", "X-Spam-Flag", "X-Spam-Status", "X-Spam-Score", "X-Spam-Level")


def load_run(address: Path, model: Path, server: int) -> None:
    """The model swings between two known states, so every reply has two right answers."""
    mails = [one.mail for one in load("spamassassin")]
    lesson, trained = b"Subject: a lesson\n\nfor the load run\n", shutil.copy(model, f"{model}.0")

    def teach() -> bool:
        """A model that was copied back gets the lesson from the ledger, so TELL finds it known."""
        reply = ask(address, "TELL", lesson, "Message-class: spam\r\nSet: local\r\n")
        return b"EX_OK" in reply and Model.load(str(model)).messages["spam"] == spam + 1

    def headers() -> list[bytes]:
        results = Model.load(str(model)).classify_all(mails, Cutoffs())
        return [f"X-Spamnb: {result.header}".encode() for _, result in results]

    def swap() -> None:
        with writers_lock(str(model)):
            Path(shutil.copy(trained, f"{model}.new")).replace(model)

    before, spam = headers(), Model.load(str(model)).messages["spam"]
    teach()
    right = list(zip(before, headers(), strict=True))
    done, taught, memory = threading.Event(), [], []

    def disturb() -> None:
        while not done.wait(0.5):
            memory.append(resident_megabytes(server, "VmRSS"))
            swap()
            done.wait(0.5)
            taught.append(teach())

    def request(number: int) -> tuple[float, bool]:
        raw, started = mails[number % len(mails)].raw, time.perf_counter()
        body = ask(address, "PROCESS", raw).partition(b"\r\n\r\n")[2]
        seconds = time.perf_counter() - started
        intact = without_fields(body, *OUR_FIELDS) == without_fields(raw, *OUR_FIELDS)
        return seconds, intact and any(header in body for header in right[number % len(mails)])

    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        disturbing, started = pool.submit(disturb), time.perf_counter()
        try:
            seconds, correct = np.array(list(pool.map(request, range(REQUESTS)))).T
        finally:
            done.set()
        elapsed = time.perf_counter() - started
        disturbing.result()
    quarters = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(memory, 4))
    figures = {
        "Messages a second": f"{REQUESTS / elapsed:.0f}",
        "Median ms": f"{1000 * np.median(seconds):.0f}",
        "99th percentile ms": f"{1000 * np.quantile(seconds, 0.99):.0f}",
        "Wrong or lost": f"{REQUESTS - correct.sum() + taught.count(False):.0f}",
        "Lessons and swaps": f"{len(taught)} each",
        "MB by quarter": quarters,
    }
    print_table(
        f"{CLIENTS} clients, {REQUESTS:,} messages", list(figures), [list(figures.values())]
    )


def milter_beside_spamd(address: Path, milter: Path) -> None:
    """Send the same mail by each protocol in turns, with a new connection for each message."""
    mails = [one.mail.raw for one in load("spamassassin")[::3]]
    conversations = [milter_client.connection() + milter_client.message(raw) for raw in mails]

    def by_spamd(number: int) -> bool:
        return b"X-Spamnb: " in ask(address, "PROCESS", mails[number])

    def by_milter(number: int) -> bool:
        with milter_client.Client(milter) as client:
            return "X-Spamnb" in client.send(conversations[number])[0]

    seconds, lost = {by_spamd: 0.0, by_milter: 0.0}, {by_spamd: 0, by_milter: 0}
    with ThreadPoolExecutor(CLIENTS) as pool:
        for start in range(TURNS):
            for send in seconds:
                started = time.perf_counter()
                lost[send] += list(pool.map(send, range(start, len(mails), TURNS))).count(False)
                seconds[send] += time.perf_counter() - started
    rows = [
        [
            name,
            f"{len(mails) / seconds[send]:.0f}",
            f"{seconds[by_spamd] / seconds[send]:.2f}",
            lost[send],
        ]
        for name, send in {"spamd": by_spamd, "Milter": by_milter}.items()
    ]
    title = f"{CLIENTS} clients, {len(mails):,} messages by each protocol"
    print_table(title, ["Protocol", "Messages a second", "Ratio", "Lost"], rows)


def large_mail(address: Path, model: Path, server: int, large: bytes, clients: int) -> list[object]:
    """Each client sends the large message, while another goes on with small mail."""
    small = load("spamassassin")[0].mail.raw
    right = Model.load(str(model)).classify(large, Cutoffs()).header.encode()
    peak, waits = 0.0, []
    with ThreadPoolExecutor(clients) as pool:
        asked = [pool.submit(ask, address, "PROCESS", large) for _ in range(clients)]
        while not all(each.done() for each in asked):
            started = time.perf_counter()
            assert b"Spam: " in ask(address, "CHECK", small)
            waits.append(1000 * (time.perf_counter() - started))
            peak = max(peak, resident_megabytes(server, "VmHWM"))
    wrong = sum(right not in each.result() or not each.result().endswith(large) for each in asked)
    load_given = f"{clients} × {len(large) / 1e6:.0f} MB"
    return [load_given, f"{peak:.0f}", wrong, f"{np.median(waits):.0f}", f"{max(waits):.0f}"]


def many_users(folder: Path, model: Path) -> None:
    """Time a plain server and one with --user-models in turns, and weigh both."""
    plain, personal, users = folder / "plain", folder / "personal", folder / "users"
    mails = [one.mail.raw for one in load("spamassassin")[::15]]

    def check(address: Path, user: object, turn: int) -> None:
        assert b"Spam: " in ask(address, "CHECK", mails[turn], f"User: {user}\r\n")

    def check_in_turn(turn: int) -> None:
        check(personal, turn % USERS, turn)

    with (
        serving(plain, model) as plain_server,
        serving(personal, model, "--user-models", str(users)) as server,
    ):
        lesson = "User: 0\r\nMessage-class: spam\r\nSet: local\r\n"
        assert b"DidSet" in ask(personal, "TELL", b"Subject: a first lesson\n\nhello\n", lesson)
        for user in range(1, USERS):  # links spare the disk; the server loads each by itself
            (users / f"{user}.npz").hardlink_to(users / "0.npz")
        (unloaded,) = alternate([check_in_turn], len(mails))
        jobs = [partial(check, plain, 0), partial(check, personal, 0), partial(check, personal, "")]
        times = [*alternate(jobs, len(mails)), unloaded]
        peaks = [f"{resident_megabytes(each, 'VmHWM'):.0f}" for each in (plain_server, server)]
    names = "Plain server", "Recently used user", "Shared model", "User whose model is not loaded"
    rows = [
        [name, f"{1000 * seconds:.2f}", f"{seconds / times[0]:.2f}"]
        for name, seconds in zip(names, times, strict=True)
    ]
    title = f"{USERS} users, each with a model of {model.stat().st_size / 1e6:.0f} MB"
    print_table(title, ["CHECK", "Median ms", "Ratio"], rows)
    print_table("Peak MB of the three processes", ["Plain", f"{USERS} users"], [peaks])


def main() -> None:
    compile_package()
    with TemporaryDirectory() as folder:
        address, model = Path(folder, "socket"), Path(folder, "model.npz")
        train_model(model)
        punctuation, rows = MESSAGES["punctuation"](), []
        for large, clients in [(punctuation, 20), ((punctuation * 16)[:29_900_000], 8)]:
            with serving(address, model) as server:
                rows.append(large_mail(address, model, server, large, clients))
        heading = ["Load", "Peak MB", "Wrong", "Small mail, median ms", "Small mail, worst ms"]
        print_table("Large messages of punctuation at once", heading, rows)
        many_users(Path(folder), model)
        with serving(address, model, "--milter", f"{folder}/milter"):
            milter_beside_spamd(address, Path(folder, "milter"))
        with serving(address, model) as server:
            load_run(address, model, server)


if __name__ == "__main__":
    main()
