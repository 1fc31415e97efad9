"""The `spamnb` command."""

import gc
import sys

from spamnb.cli import runtime


def main() -> int:
    runtime.tune()
    arguments = sys.argv[1:]
    try:
        if arguments[:1] == ["filter"] and not {"-h", "--help"} & set(arguments):
            from spamnb.cli.pipe import run_filter

            return run_filter(arguments[1:])
        runtime.avoid_slow_sorting()
        from spamnb.cli.app import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # spares the exit a last search for cycles


if __name__ == "__main__":
    sys.exit(main())
