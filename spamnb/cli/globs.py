"""Let `--ham` and `--spam` take all the paths that a shell pattern expands to."""

import os

import click

_OPTIONS = {"--ham", "--spam"}


class MailCommand(click.Command):
    """A command that reads `--ham a b c` as `--ham a --ham b --ham c`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        owners = _owners(args)
        if owners and not ctx.resilient_parsing:
            paths = self.make_parser(ctx).parse_args(list(args))[0]["paths"]
            # In `--ham more HAM SPAM`, nothing else could be the spam.
            is_pair = len(paths) == 2 and not _OPTIONS.issubset(w.partition("=")[0] for w in args)
            if not is_pair or _could_be_a_pattern(args[min(owners) - 1 : max(owners) + 1]):
                args = [
                    f"{owners[at]}={word}" if at in owners else word for at, word in enumerate(args)
                ]
        return super().parse_args(ctx, args)


def _owners(args: list[str]) -> dict[int, str]:
    """For the position of each further path after an option's own value, that option."""
    owners, option, start = {}, "", 0
    for at, word in enumerate(args):
        if word.startswith("-") and word != "-":
            option, has_value, _ = word.partition("=")
            start = at - bool(has_value)
        elif option in _OPTIONS and at > start + 1:
            owners[at] = option
    return owners


def _could_be_a_pattern(paths: list[str]) -> bool:
    """Whether the paths are sorted, and share their folder or their name, as a shell gives them."""
    folders, names = zip(*(os.path.split(path.rstrip("/")) for path in paths), strict=True)
    return paths == sorted(paths) and 1 in (len(set(folders)), len(set(names)))
