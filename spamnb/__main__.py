"""The `spamnb` command."""

import gc
import os
import sys


def main() -> int:
    # Cores go to whole processes, and BLAS threads would make forking them unsafe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:]
    if arguments[:1] != ["serve"]:  # whose errors can hold whole messages in cycles
        gc.set_threshold(100_000)  # imports and large jobs make many objects, and no garbage
    try:
        if arguments[:1] == ["filter"] and not {"-h", "--help"} & set(arguments):
            from spamnb.cli.filter import run_filter

            return run_filter(arguments[1:])
        if arguments[:2] == ["learn", "--queue"]:
            from spamnb.cli.hook import run_hook

            if (status := run_hook(arguments[2:])) is not None:
                return status
        from spamnb.cli.app import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # or Python would search them all for garbage as it exits


if __name__ == "__main__":
    sys.exit(main())
