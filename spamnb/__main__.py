"""The `spamnb` command."""

import gc
import os
import sys


def main() -> int:
    _tune_runtime()
    arguments = sys.argv[1:]
    try:
        if arguments[:1] == ["filter"] and not {"-h", "--help"} & set(arguments):
            from spamnb.cli.pipe import run_filter

            return run_filter(arguments[1:])
        from spamnb.cli.app import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # spares the exit a last search for cycles


def _tune_runtime() -> None:
    """Settings for a process of our own, which a library must not impose."""
    # Cores go to whole processes. BLAS threads would slow NumPy's import and make forks unsafe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Reading mail makes many small objects and no cycles; looking for them cost a fifth of a run.
    gc.set_threshold(200_000)
    # Once glibc has freed a block this large, it reuses memory for arrays and stops asking the
    # kernel for fresh pages each time. The block is never touched, so it costs nothing.
    bytes(30_000_000)


if __name__ == "__main__":
    sys.exit(main())
