import os

import pytest

from spamnb.cli.runtime import avoid_slow_sorting

CHOSEN = {"NPY_ENABLE_CPU_FEATURES": "X86_V3"}
USERS_OWN = {"NPY_DISABLE_CPU_FEATURES": "X86_V4"}  # NumPy refuses to start with both


@pytest.mark.parametrize(
    ("vendor", "family", "flags", "before", "after"),
    [
        ("AuthenticAMD", 25, "avx2 avx512f", {}, CHOSEN),
        ("AuthenticAMD", 25, "avx2 avx512f", USERS_OWN, USERS_OWN),
        ("AuthenticAMD", 25, "sse2", {}, {}),  # a virtual machine may hide AVX2
        ("AuthenticAMD", 26, "avx2 avx512f", {}, {}),
        ("GenuineIntel", 6, "avx2 avx512f", {}, {}),
    ],
)
def test_only_zen_4_is_held_to_avx2(vendor, family, flags, before, after, tmp_path, monkeypatch):
    cpu_info = tmp_path / "cpuinfo"
    cpu_info.write_text(f"vendor_id\t: {vendor}\ncpu family\t: {family}\nflags\t\t: {flags} sha\n")
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", environment := dict(before))
        avoid_slow_sorting(str(tmp_path / "no such file"))
        avoid_slow_sorting(str(cpu_info))
    assert environment == after
