"""One run over an account: look, work out what happened, teach, judge, move."""

import time

from spamnb.history.record import DAY, DAYS_KEPT
from spamnb.sorting.accounts.account import Account
from spamnb.sorting.message import Message, Stage
from spamnb.sorting.rules import schedule
from spamnb.sorting.steps import interpret, review, spam_folders, undo, upgrade
from spamnb.sorting.steps.context import Run
from spamnb.sorting.steps.download import ROUND_SECONDS, Downloader, Progress, is_backlog
from spamnb.sorting.steps.interpret import Reversal
from spamnb.sorting.steps.judge import judge
from spamnb.sorting.steps.look import Look
from spamnb.sorting.steps.move import Mover
from spamnb.sorting.steps.summary import RunSummary
from spamnb.sorting.steps.teach import teach


class Sorter:
    """Each step is saved before the next acts on it, and is safe to repeat after a kill."""

    def __init__(
        self, account: Account, run: Run, progress: Progress, reversals: list[Reversal]
    ) -> None:
        self.look, self._run, self._reversals = Look(account, run), run, reversals
        self._downloader, self._mover = Downloader(self.look, progress), Mover(self.look)
        self._summary, self._is_first_round = RunSummary(run), True

    def sort(self) -> None:
        """Go through the steps in rounds, until no message waits for its download.

        A round takes as much mail as fits in a minute and in memory. A lesson that turns out to
        need mail which is not at hand is taught in the next round.
        """
        while True:
            self._look()
            self._work_out_what_happened()
            waiting = self._teach()
            # If corrections await their download, judge in the second round, so that they count.
            if not self._is_first_round or all(map(is_backlog, waiting)):
                unsure = self._judge(with_backlog=not waiting)
                self._move(unsure)
            if not (waiting or self.look.is_outdated) or self.look.interruption:
                break
            self._next_round()
        self._finish()

    def _look(self) -> None:
        """Step 1: list the folders, unless that has just been done, and download what is needed."""
        if self.look.is_outdated or time.monotonic() - self.look.listed_at > ROUND_SECONDS:
            upgrade.hand_over(self._run.state, self._run.model)
            review.notice_another_ledger(self._run)
            self.look.list_folders()
            self._run.model.catch_up()
            review.find_missing_lessons(self._run)
            if self.look.layout.new_classes:
                review.guess_again(self._run)
        self._downloader.download()
        spam_folders.ignore_spam_folders(self._run, self.look.layout)

    def _work_out_what_happened(self) -> None:
        """Step 2: turn changes, time and the user's requests into lessons that are due."""
        run, requests = self._run, self._run.requests
        due = interpret.meet_new_messages(run)
        if self.look.is_complete:  # or half of a move could pass for something else
            due += interpret.follow_changes(run)
            run.state.facts.ledger_row = self.look.ledger_row
        interpret.apply_brake(run, due, self._reversals)
        review.leave_undone_mail(run)
        if self.look.is_complete:
            undo.plan_undoing(run)
            review.find_missing_lessons(run)
        if self._is_first_round:
            if requests.accept:
                interpret.accept_held(run)
            if requests.file_misplaced:
                interpret.judge_misplaced_again(run)
            if run.state.facts.backlog_is_done and not requests.only_undo:
                interpret.settle(run)
            if not requests.only_undo:
                review.find_blocked_mail(self.look)
        interpret.note_held_rescues(run)
        run.state.commit()

    def _teach(self) -> list[Message]:
        """Step 3: teach what is due. Give the messages that another round must download."""
        review.reconsider(self._run)
        self._summary.count(taught := teach(self._run))
        review.plan_second_look(self._run, taught)
        review.plan_reconsidering(self._run)
        waiting = [] if self.look.interruption else self._downloader.waiting()
        if not waiting:
            self._summary.report_lessons(is_whole=not self.look.interruption)
        self._run.state.commit()
        return waiting

    def _judge(self, with_backlog: bool) -> list[Message]:
        """Step 4: score new mail and plan its moves. Give the mail that is unsure."""
        if self._run.requests.only_undo:
            return []
        unsure = judge(self._run, with_backlog and not self.look.interruption)
        self._run.state.commit()
        return unsure

    def _move(self, unsure: list[Message]) -> None:
        """Step 5: mark the unsure mail, and make the planned moves."""
        with self.look.keeping_what_is_read():
            self._mover.mark_unsure(unsure)
            self._mover.move_all()

    def _next_round(self) -> None:
        """Free the downloads, except those that still wait for their verdict."""
        run = self._run
        unjudged = run.at_hand(run.state.messages.at(Stage.NEW))
        run.mail = {message.id: run.mail[message.id] for message in unjudged}
        self._is_first_round = False

    def _finish(self) -> None:
        """Note how the run ended, for `status`, and say what is left to say."""
        run, facts, interruption = self._run, self._run.state.facts, self.look.interruption
        review.notice_another_ledger(run)
        review.find_missing_lessons(run)
        if run.requests.dry_run:
            facts.lacks_ham, facts.lacks_spam = run.model.lacking()
        if abs(run.clock.wall - facts.tidied) > DAY and not run.requests.dry_run:
            self._tidy()
        if not interruption:
            facts.backlog_is_done, facts.last_run = True, run.clock.wall
            facts.failure, facts.refusals = str(run.cannot_learn or ""), 0
            facts.earlier_runs = schedule.with_run(facts.earlier_runs, run.clock.wall)
        run.state.commit()
        self._summary.report_the_rest(self.look, self._mover.failed)
        if interruption:
            raise interruption

    def _tidy(self) -> None:
        """Delete what has grown old, in the account's file and in the history."""
        run, facts = self._run, self._run.state.facts
        doubts_before = run.clock.now - (DAYS_KEPT + run.options.settle_days) * DAY
        # By the earlier of two runs' times, so that one run under a wrong clock erases nothing.
        now = min(run.clock.wall, facts.last_run or run.clock.wall)
        run.state.messages.expire(now, doubts_before)
        review.retry_disputed_mail(run)
        run.state.commit()
        run.state.log.history.expire(run.clock.wall)
        facts.tidied = run.clock.wall
