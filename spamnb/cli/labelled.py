"""The options that name labelled mail, and reading that mail into a corpus."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import click

from spamnb.cli.common import ANY_PATH, gathered, together
from spamnb.cli.output import warn, warn_of_each, warn_of_notes, with_progress
from spamnb.cli.tables import GivenTexts, labelled_text_options, reader_for
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.model.fitting import order_classes
from spamnb.score.verdict import HAM, SPAM
from spamnb.sorting.accounts.access import Access
from spamnb.stores.lines import may_be_lines
from spamnb.stores.reader import Mail, Reader

_FEW_FILES = 4


class GivenMail(NamedTuple):
    """What the user wrote to name labelled mail."""

    paths: Sequence[str]
    ham: Sequence[str]
    spam: Sequence[str]
    classes: Sequence[str]
    texts: GivenTexts | None
    keep_duplicates: bool

    def read(self, reader: Reader) -> tuple[list[str], Iterable[Mail]]:
        """The classes that are known beforehand, and the mail."""
        if not (self.texts and self.texts.tables):
            paths = self.by_class()
            return list(paths), _hinting_at_lines(reader.read_labelled(paths), paths)
        if any([self.paths, self.ham, self.spam, self.classes]):
            raise click.UsageError(
                "Give either mail or --table, not both; for several tables, repeat --table."
            )
        return [HAM, SPAM], self.texts.read_tables(reader.skipped, labelled=True)

    def by_class(self) -> dict[str, Sequence[str]]:
        """The paths of each class."""
        if len(self.paths) not in (0, 2):
            raise click.UsageError(
                "Give two paths, HAM and SPAM; or any number, as `--ham PATH... --spam PATH...`; "
                "or --table FILE."
            )
        by_class = {HAM: [*self.paths[:1], *self.ham], SPAM: [*self.paths[1:], *self.spam]}
        for given in self.classes:
            name, _, path = given.partition("=")
            if not path:
                raise click.UsageError(f"--class takes NAME=PATH, not {given!r}.")
            by_class.setdefault(name, []).append(os.path.expanduser(path))
        return order_classes(by_class)


def _hinting_at_lines(mails: Iterable[Mail], paths: Mapping[str, Sequence[str]]) -> Iterator[Mail]:
    """Pass the mail on. Suggest --lines if a class is just a few files of plain text."""
    few = {path for own in paths.values() if len(own) <= _FEW_FILES for path in own}
    for mail in mails:
        if mail.source in few and may_be_lines(mail.raw):
            warn(f"{mail.source} is read as one message; if each line is a text, add --lines")
        yield mail


mail_options = together(
    click.argument("paths", nargs=-1, type=ANY_PATH, metavar="[HAM SPAM]"),
    click.option("--ham", multiple=True, type=ANY_PATH, help="Good mail: one path or several."),
    click.option("--spam", multiple=True, type=ANY_PATH, help="Spam: one path or several."),
    click.option(
        "--class",
        "classes",
        multiple=True,
        metavar="NAME=PATH",
        help="Good mail that gets a verdict of its own, such as receipts. Repeatable.",
    ),
    labelled_text_options,
    click.option(
        "--keep-duplicates",
        is_flag=True,
        help="Count a message or row each time that it comes, as a textbook does.",
    ),
    gathered("mail", GivenMail, *GivenMail._fields),
)


def _account_mail(account: Access, mail: GivenMail) -> Iterable[Mail]:
    from spamnb.cli.sort_wording import line
    from spamnb.sorting.labelled import labelled_mail

    if not account.location:
        raise click.UsageError("--junk, --role and the login's options go with --account.")
    if any(mail._replace(keep_duplicates=False)):
        raise click.UsageError("Give either mail or --account, not both.")
    return labelled_mail(account, lambda event: warn(line(event)))


def read_corpus(
    mail: GivenMail, needs: Needs, jobs: int, account: Access | None = None
) -> tuple[Corpus, str]:
    """Read and tokenize the mail. Return it with a summary of what was skipped."""
    reader = reader_for(mail.texts)
    if account and any(account):
        classes, mails = [HAM, SPAM], _account_mail(account, mail)
    else:
        classes, mails = mail.read(reader)
    corpus = Corpus.read(with_progress(mails), classes, needs, jobs, mail.keep_duplicates)
    labels = corpus.labels
    conflicts = [
        f"one message is under both labels, as {corpus.sources[row]} and {copy.source}; "
        f"counted once, as {corpus.classes[labels[row]]}; remove the wrong copy"
        for row, copy in corpus.conflicts
    ]
    warn_of_each(conflicts, "under both labels")
    warn_of_notes(corpus.notes)
    reader.skipped += Counter({"duplicate": corpus.duplicates, "under both labels": len(conflicts)})
    return corpus, reader.summary()
