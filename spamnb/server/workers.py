"""Run a process for each core and a thread for each connection, so a slow client delays nobody.

Those threads only move bytes. Each process has three more that do the work, one message at a
time: one for small mail, one for large mail and one for lessons.
"""

import logging
import os
import selectors
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from spamnb.server import logline, milter, protocol
from spamnb.server.answers import Answerer
from spamnb.server.protocol import Limits, Refusal, Request, RequestReader, Spool, SpoolQuota

log = logging.getLogger(__name__)
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_LINGER = 1.0  # seconds
_LARGEST_MESSAGES_HELD = 8
SPAMD, MILTER = "spamd", "milter"
Listeners = dict[str, socket.socket]
"""By the name of the protocol that each speaks."""


def serve(listeners: Listeners, answerer: Answerer, limits: Limits, jobs: int) -> None:
    """Run until SIGTERM or SIGINT, then finish the requests in hand."""
    # Workers stop when this pipe closes, which also happens if the parent is killed.
    stop_reader, stop_writer = os.pipe()
    # The parent waits for these; workers inherit the block, and so never see them.
    awaited = {*_STOP_SIGNALS, signal.SIGCHLD, signal.SIGHUP}
    # Without a handler, a system may discard SIGCHLD even while it is blocked, as macOS does.
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def start_worker() -> None:
        if os.fork() == 0:
            try:
                os.close(stop_writer)
                _Worker(listeners, answerer, limits).run(stop_reader)
            finally:
                os._exit(0)

    for _ in range(jobs):
        start_worker()
    for listener in listeners.values():
        place = listener.getsockname()
        log.info("listening on %s", place if isinstance(place, str) else f"{place[0]}:{place[1]}")
    while signal.sigwait(awaited) not in _STOP_SIGNALS:
        while os.waitpid(-1, os.WNOHANG)[0]:
            log.error("a worker died; starting another")
            time.sleep(0.1)  # one that dies at once must not spin the machine
            start_worker()
    os.close(stop_writer)
    for listener in listeners.values():
        listener.close()
    for _ in range(jobs):
        os.wait()
    log.info("stopped")


class _Worker:
    def __init__(self, listeners: Listeners, answerer: Answerer, limits: Limits) -> None:
        self.listeners, self.answerer, self.limits = listeners, answerer, limits
        self.free_slots = threading.Semaphore(limits.max_connections)
        self.stopping = threading.Event()
        self.quota = SpoolQuota(_LARGEST_MESSAGES_HELD * limits.max_size)
        self.executors = {name: ThreadPoolExecutor(1) for name in ("small", "large", "lessons")}

    def run(self, stop_reader: int) -> None:
        with selectors.DefaultSelector() as selector:
            for name, listener in self.listeners.items():
                listener.setblocking(False)
                selector.register(listener, selectors.EVENT_READ, name)
            selector.register(stop_reader, selectors.EVENT_READ)
            while True:
                ready = {key.fd: key.data for key, _ in selector.select(timeout=1)}
                if stop_reader in ready:
                    break
                for name in ready.values():
                    self.accept(name)
                if not ready:  # load a new model while nobody is waiting for it
                    self.executors["small"].submit(self.answerer.shared.current)
        self.stopping.set()
        for name, listener in self.listeners.items():
            for _ in range(self.limits.max_connections):  # clients that had already connected
                if not self.accept(name):
                    break
            listener.close()
        for _ in range(self.limits.max_connections):  # each is free once its client is done
            self.free_slots.acquire()

    def accept(self, protocol_name: str) -> bool:
        try:
            connection, _ = self.listeners[protocol_name].accept()
        except BlockingIOError:  # another worker was quicker
            return False
        except OSError as error:
            log.error("cannot accept a connection: %s", error.strerror)
            time.sleep(0.1)
            return False
        if not self.start_thread(connection, protocol_name):
            refusal = Refusal(protocol.TEMPORARY, "Too many connections")
            log.info("refused: %s", refusal)
            with connection, suppress(OSError):
                connection.setblocking(False)
                connection.send(refusal.reply if protocol_name == SPAMD else b"")
                connection.recv(1 << 16)  # unread input would turn the close into a reset
        return True

    def start_thread(self, connection: socket.socket, protocol_name: str) -> bool:
        """Give the connection a new thread, if there is a slot. A pool's idle ones keep memory."""
        if not self.free_slots.acquire(blocking=False):
            return False
        try:
            threading.Thread(target=self.handle, args=[connection, protocol_name]).start()
        except RuntimeError:  # the system's limit on threads is lower than ours
            self.free_slots.release()
            return False
        return True

    def handle(self, connection: socket.socket, protocol_name: str) -> None:
        try:
            (self.talk_milter if protocol_name == MILTER else self.talk_spamd)(connection)
        finally:
            _drain_and_close(connection)
            self.free_slots.release()

    def talk_spamd(self, connection: socket.socket) -> None:
        started = time.monotonic()
        request, message_id, outcome = Request("-", (0, 0), {}), "", ""
        spool = Spool(self.quota, self.limits.max_size)
        try:
            try:
                reader = RequestReader(connection, self.limits, self.stopping)
                request = reader.read_request()
                try:
                    reader.read_message(request, spool)
                finally:  # a message that is cut short is the likeliest to be looked for
                    message_id = logline.message_id(spool)
                outcome = self.answer_in_turn(request, spool)
            except Refusal as refusal:
                outcome = f"refused: {refusal}"
                spool.replace(refusal.reply)
            connection.settimeout(self.limits.timeout)
            while block := spool.file.read(1 << 16):
                connection.sendall(block)
            connection.shutdown(socket.SHUT_WR)
        except OSError as error:
            outcome += f" (connection lost: {error.strerror or 'timeout'})"
        finally:
            log.info(logline.describe(request, message_id, spool.size, started, outcome))
            spool.close()

    def talk_milter(self, connection: socket.socket) -> None:
        session = milter.Session(connection, self.limits, self.stopping)
        try:
            session.negotiate()
            while True:
                with closing(Spool(self.quota, self.limits.max_size)) as spool:
                    if request := session.read_message(spool):
                        self.stamp(session, request, spool)
                        if self.stopping.is_set():
                            return
        except EOFError:
            pass
        except (Refusal, OSError) as error:
            log.info("a milter connection ended: %s", error)

    def stamp(self, session: milter.Session, request: Request, spool: Spool) -> None:
        started, message_id, insertions = time.monotonic(), logline.message_id(spool), b""
        try:
            if session.refusal:
                raise session.refusal
            outcome, insertions = self.answer_in_turn(request, spool), spool.read()
        except Refusal as refusal:
            outcome = f"unfiltered: {refusal}"
        log.info(logline.describe(request, message_id, spool.size, started, outcome))
        session.finish(insertions)

    def answer_in_turn(self, request: Request, spool: Spool) -> str:
        size = "small" if spool.size <= protocol.SMALL_BYTES else "large"
        executor = self.executors["lessons" if request.verb == "TELL" else size]
        return executor.submit(self.answer, request, spool).result()

    def answer(self, request: Request, spool: Spool) -> str:
        """Replace the spooled message with the reply, and return the outcome for the log."""
        try:
            reply, outcome = self.answerer.answer(request, request.trace + spool.read())
        except Refusal:
            raise
        except Exception as error:  # its text might quote the mail
            raise Refusal(protocol.SOFTWARE, f"internal error: {type(error).__name__}") from None
        spool.replace(reply)
        return outcome


def _drain_and_close(connection: socket.socket) -> None:
    """Read what is left, then close. Unread input would cause a reset, and lose the reply."""
    deadline = time.monotonic() + _LINGER
    with connection, suppress(OSError):
        connection.settimeout(_LINGER)
        while connection.recv(1 << 16) and time.monotonic() < deadline:
            pass
