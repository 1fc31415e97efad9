"""Installed outside the checkout, it works. pip fetches the build backend for this."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import A_SPAM, HAM, ROOT, SPAM, program


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_trains_and_classifies(route, tmp_path, monkeypatch):
    monkeypatch.undo()  # pip's settings are in the real home
    source, target, pip = tmp_path / "source", tmp_path / "target", [sys.executable, "-m", "pip"]
    shutil.copytree(
        ROOT / "spamnb", source / "spamnb", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copytree(ROOT / "man", source / "man")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if route == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = [program("git"), "-c", "user.name=x", "-c", "user.email=x@example.org"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "x"]):
            run(*git, *step, cwd=source)
        requirement = f"git+{source.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", target, requirement)

    own = {"PYTHONPATH": str(target), "SPAMNB_MODEL": str(tmp_path / "model.npz")}
    elsewhere = {"cwd": tmp_path, "env": os.environ | own}
    assert str(target) in run(sys.executable, "-c", "import spamnb; print(spamnb)", **elsewhere)
    assert (target / "spamnb" / "py.typed").exists()
    assert (target / "share/man/man1/spamnb.1").exists()
    (disguised := tmp_path / "disguised.eml").write_bytes("\nlоttery".encode())  # a Cyrillic о
    assert "lottery" in run(target / "bin" / "spamnb", "tokenize", disguised, **elsewhere).split()
    run(target / "bin" / "spamnb", "train", HAM, SPAM, **elsewhere)
    assert run(target / "bin" / "spamnb", "classify", A_SPAM, **elsewhere).startswith("spam ")
