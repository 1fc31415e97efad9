import tempfile
from pathlib import Path

import pytest

from tests.delivery.servers import program_for_anyone


@pytest.fixture(scope="session")
def spamnb_program():
    with tempfile.TemporaryDirectory() as folder:
        yield program_for_anyone(Path(folder))
