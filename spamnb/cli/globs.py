"""Let `--ham` and `--spam` take all the paths that a shell pattern expands to."""

import click

_OPTIONS = {"--ham", "--spam"}


class MailCommand(click.Command):
    """A command that reads `--ham a b c` as `--ham a --ham b --ham c`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        owners = _owners(args)
        if owners and not ctx.resilient_parsing:
            paths = self.make_parser(ctx).parse_args(list(args))[0]["paths"]
            if len(paths) == 2 and not _OPTIONS.issubset(word.partition("=")[0] for word in args):
                option = owners[min(owners)]
                raise click.UsageError(
                    f"It is unclear whether {paths[0]} and {paths[1]} are HAM and SPAM, or belong "
                    f"to {option}. Put HAM and SPAM first, or put --ham or --spam before each.",
                    ctx,
                )
            args = [f"{owners[at]}={w}" if at in owners else w for at, w in enumerate(args)]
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
