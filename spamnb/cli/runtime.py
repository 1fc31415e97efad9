"""Speed settings for a process of our own, which a library must not impose."""

import gc
import os
import sys
from contextlib import suppress


def tune() -> None:
    # Cores go to whole processes. BLAS threads would slow NumPy's import and make forks unsafe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Reading mail makes many small objects and no cycles; looking for them cost a fifth of a run.
    gc.set_threshold(200_000)
    # Workers wait while the threads that feed them do, so those must get their turn soon.
    sys.setswitchinterval(0.0005)
    # Once glibc has freed a block this large, it reuses memory for arrays and stops asking the
    # kernel for fresh pages each time. The block is never touched, so it costs nothing.
    bytes(30_000_000)


def avoid_slow_sorting(cpu_info: str = "/proc/cpuinfo") -> None:
    """On AMD's Zen 4, NumPy sorts five times faster with AVX2 than with its choice, AVX-512.

    Call before NumPy is imported. Versions before 2.4 ignore the setting.
    """
    if {"NPY_ENABLE_CPU_FEATURES", "NPY_DISABLE_CPU_FEATURES"} & os.environ.keys():
        return
    with suppress(OSError), open(cpu_info, "rb") as file:
        first_core = b" ".join(file.read(4096).split())
        if b"AuthenticAMD cpu family : 25 " in first_core and b" avx512f " in first_core:
            os.environ["NPY_ENABLE_CPU_FEATURES"] = "X86_V3"
