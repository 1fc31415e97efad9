"""Answer each verb of the spamd protocol, and each message of the milter."""

import logging
import os

from spamnb.classifying import deliveries, explanation
from spamnb.decision.decide import Decision
from spamnb.errors import SpamnbError
from spamnb.history.record import FILTERING, History
from spamnb.mail.stamp import HEADER, header_length, stamp
from spamnb.model.lessons import FORGET
from spamnb.model.model import Model
from spamnb.score.verdict import HAM, SPAM, Cutoffs, Result, logit
from spamnb.server import milter, protocol
from spamnb.server.models import SharedModel, UserModels
from spamnb.server.protocol import Refusal, Request, reply
from spamnb.stores.reader import Mail
from spamnb.teaching import new_lessons
from spamnb.text import printable

THRESHOLD = 5.0
_MOST_POINTS = 99.9
log = logging.getLogger(__name__)


def points(result: Result) -> float:
    """Convert a result to points: 5 at the spam cut-off, and one more for each unit of log odds.

    Some clients trust the word and others the number, so rounding never crosses the threshold.
    """
    if isinstance(result, Decision) and result.overruled:
        return _MOST_POINTS if result.verdict == SPAM else -_MOST_POINTS
    spam_above = logit(result.spam_cutoff)
    unclipped = round(THRESHOLD + result.log_odds - spam_above, 1) or 0.0  # never "-0.0"
    low, high = (
        (THRESHOLD, _MOST_POINTS) if result.verdict == SPAM else (-_MOST_POINTS, THRESHOLD - 0.1)
    )
    return min(max(unclipped, low), high)


def _fields(result: Result, score: float) -> dict[str, str | None]:
    """Give the header fields for a message. One without a value is only removed."""
    is_spam = result.verdict == SPAM
    status = f"{'Yes' if is_spam else 'No'}, score={score:.1f} required={THRESHOLD}"
    return {
        HEADER: result.header,
        # spamass-milter takes even "NO" for spam.
        "X-Spam-Flag": "YES" if is_spam else None,
        # rspamd finds the tests by what follows them.
        "X-Spam-Status": f"{status} tests={_symbol(result)} autolearn=disabled",
        "X-Spam-Score": f"{score:.1f}",
        "X-Spam-Level": "*" * min(int(score), 50),
        # All others go: Haraka would adopt them as ours.
        "X-Spam-": None,
    }


def _symbol(result: Result) -> str:
    return f"SPAMNB_{result.verdict.upper().replace('-', '_')}"


class Answerer:
    """Scores and learns for each request. Without `users`, everyone has the shared model."""

    def __init__(
        self,
        shared: SharedModel,
        users: UserModels | None,
        cutoffs: Cutoffs,
        may_learn: bool,
        shows_clues: bool,
    ) -> None:
        self.shared, self._users = shared, users
        self._cutoffs, self._may_learn, self._shows_clues = cutoffs, may_learn, shows_clues
        History(shared.path).mark_shared()
        if shortage := shared.current().verdict_rule(cutoffs).shortage:
            log.warning(shortage)

    def answer(self, request: Request, message: bytes) -> tuple[bytes, str]:
        """Return the reply, and the outcome for the log."""
        if request.verb == "PING":
            return b"SPAMD/1.5 0 PONG\r\n", "pong"
        if request.verb == "SKIP":
            return b"", "skipped"
        if request.verb == "TELL":
            return self._tell(request, message)
        try:
            return self._judge(request, message)
        except SpamnbError as error:  # unread lists: an allowed sender's mail must not be junked
            raise Refusal(protocol.IO_ERROR, printable(str(error))) from None

    def _judge(self, request: Request, message: bytes) -> tuple[bytes, str]:
        # Anyone can make up a name, so only a known user gets a history of their own.
        users = self._users
        own = users.path(request.user) if users and users.knows(request.user) else None
        paths = [self.shared.path, own] if own else [self.shared.path]
        history, (model, trouble, choice) = History(paths[-1]), self._model_for(request.user)
        with deliveries.noting_failure(history):
            scored = model.classify(message, self._cutoffs)
            result = deliveries.decide_and_log(
                scored, message, paths, request.verb.startswith("REPORT")
            )
        if trouble:
            history.note_failure(FILTERING, trouble)
        score = points(result)
        outcome = "; ".join(filter(None, [result.header, *scored.notes, trouble, choice]))
        if request.verb == milter.VERB:
            return milter.insertions(_fields(result, score)), outcome
        headers = {"Spam": f"{result.verdict == SPAM} ; {score:.1f} / {THRESHOLD}"}
        return reply(request, headers, self._body(request, message, model, result, score)), outcome

    def _model_for(self, user: str) -> tuple[Model, str, str]:
        """Choose the user's own model if it can be read. Also give any error, and the choice."""
        if not self._users:
            return self.shared.current(), "", ""
        try:
            own = self._users.current(user) if user else None
        except SpamnbError as error:
            return self.shared.current(), str(error), "model=shared"
        return (own, "", "model=own") if own else (self.shared.current(), "", "model=shared")

    def _report(self, message: bytes, model: Model, result: Result) -> str:
        """Explain a verdict. The clues tell what mail a model has learned, so few may see them."""
        found, parts = explanation.break_down(model, message, self._cutoffs)
        if self._shows_clues:
            return explanation.describe(found._replace(result=result), parts)
        lines = [result.header, "", *(f"{part.weight:+6.1f}  {part.name}" for part in parts)]
        return "\n".join(lines) + "\n"

    def _body(
        self, request: Request, message: bytes, model: Model, result: Result, score: float
    ) -> bytes | None:
        if request.verb == "CHECK":
            return None
        if request.verb == "SYMBOLS":
            return _symbol(result).encode()
        if request.verb == "REPORT_IFSPAM" and result.verdict != SPAM:
            return b""
        if request.verb.startswith("REPORT"):
            # Exim puts the report in a header, which must be ASCII.
            return self._report(message, model, result).encode("ascii", "backslashreplace")
        stamped = stamp(message, _fields(result, score))
        return stamped if request.verb == "PROCESS" else stamped[: header_length(stamped)]

    def _tell(self, request: Request, message: bytes) -> tuple[bytes, str]:
        if not self._may_learn:
            raise Refusal(protocol.NO_PERMISSION, "TELL is off over TCP; see --allow-tell")
        setting, removing = ("local" in request.headers.get(name, "") for name in ("set", "remove"))
        label = request.headers.get("message-class", "") if setting else FORGET
        if (setting and (removing or label not in (HAM, SPAM))) or not message.strip():
            raise Refusal(protocol.PROTOCOL, "TELL needs a message, and Message-class with Set")
        if not (setting or removing):
            if not {"set", "remove"} & request.headers.keys():
                raise Refusal(protocol.PROTOCOL, "TELL needs Set or Remove")
            return reply(request, {}), "nothing local to do"
        try:
            path = self._file_to_teach(request.user, mail := Mail("-", message, label))
            changes = new_lessons.correct(path, [mail]).changes if path else []
        except SpamnbError as error:
            raise Refusal(protocol.IO_ERROR, printable(str(error))) from None
        if all(change.was == change.now for change in changes):
            return reply(request, {}), "no change"
        done = f"learned as {label}" if setting else "forgotten"
        return reply(request, {"DidSet" if setting else "DidRemove": "local"}), done

    def _file_to_teach(self, user: str, mail: Mail) -> str | None:
        """Find the model that takes this lesson. A user's first lesson makes a starter.

        None if a user without a model would forget mail.
        """
        if not self._users:
            if not os.path.exists(self.shared.path):  # learning would start an empty one
                raise Refusal(protocol.UNAVAILABLE, "The model file is missing")
            return self.shared.path
        path = self._users.path(user)
        if not user or os.path.realpath(path) == os.path.realpath(self.shared.path):
            text = "TELL cannot change the shared model; name a user, as with spamc -u"
            raise Refusal(protocol.NO_PERMISSION, text)
        if mail.label == FORGET and not os.path.exists(path):
            return None
        if not self._users.has_room_for(user):
            raise Refusal(protocol.NO_PERMISSION, "There are too many users; see --max-users")
        return path
