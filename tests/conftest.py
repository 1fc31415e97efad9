import compileall
import fcntl
import gc
import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

import spamnb
from spamnb.cli.common import all_cores
from spamnb.meaning.fetch import fetch
from spamnb.meaning.source import DEFAULT_ENCODER
from tests.support import HAM, ROOT, SPAM, run_in_process

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    # Under PYTHONDONTWRITEBYTECODE, each command that a test starts would compile it anew.
    compileall.compile_dir(ROOT / "spamnb", quiet=2)
    if "TMPDIR" not in os.environ and has_room_for_programs("/dev/shm"):
        # In memory, no test waits for fsync.
        os.environ["TMPDIR"] = tempfile.tempdir = "/dev/shm"


def has_room_for_programs(folder):
    """In a container, /dev/shm is usually small, and no program in it may run."""
    return (
        os.access(folder, os.W_OK)
        and shutil.disk_usage(folder).free > 2e9
        and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests spend part of their time waiting for servers."""
    return all_cores() + 1


def pytest_collection_finish():
    gc.freeze()  # or every full collection would go through all the modules and tests


@pytest.fixture(autouse=True)
def away_from_the_users_model(monkeypatch, tmp_path):
    monkeypatch.setenv("SPAMNB_MODEL", str(tmp_path / "model.npz"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A model of the sample mail, for tests that only read it."""
    path = tmp_path_factory.mktemp("trained") / "model.npz"
    spamnb.train(HAM, SPAM).save(path)
    return path


@pytest.fixture(scope="session")
def encoder():
    """The real one. Its absence skips a test, except in CI."""
    try:
        with open(__file__) as lock:  # one worker downloads it, and the others wait
            fcntl.flock(lock, fcntl.LOCK_EX)
            return fetch(DEFAULT_ENCODER, print)
    except spamnb.SpamnbError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def model(trained, tmp_path):
    """The test's own copy, where commands find it by default."""
    return shutil.copy(trained, tmp_path / "model.npz")


@pytest.fixture
def cli(capsys, monkeypatch):
    return lambda *arguments, stdin=b"": run_in_process(arguments, stdin, capsys, monkeypatch)
