"""What a row of the table is, and the release of spamnb that it measures."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

from benchmarks.timing import Cost, run
from benchmarks.workloads import mail

Job = Callable[[int], Cost]
"""Does a row's work once. It is given the number of the round."""


class Release:
    """An installed spamnb, with models and settings of its own."""

    def __init__(self, program: str, folder: Path, mail_folder: Path) -> None:
        self.program, self._folder, self._mail_folder = program, folder, mail_folder
        self.stack, self.lasting = ExitStack(), ExitStack()
        """The servers and folders that end with the row, and those that end with the table."""
        self._models: dict[str, Path] = {}
        self._environment = os.environ | {"XDG_CONFIG_HOME": str(folder)}

    def run(self, *words: str | Path, **more: Any) -> Cost:
        return run([self.program, *words], env=self._environment, **more)

    def run_python(self, script: str, *words: str | Path) -> Cost:
        """Run a script, not from the checkout, whose package it would import."""
        python = Path(self.program).with_name("python")
        return run([python, "-c", script, *words], cwd=self._folder)

    def compile(self) -> None:
        """An editable install may have no bytecode, which would add to each of its starts."""
        self.run_python("import compileall, spamnb; compileall.compile_dir(spamnb.__path__[0])")

    def corpus(self, name: str) -> list[Path]:
        """Give the folders of ham and of spam."""
        return [mail.corpus(name, self._mail_folder) / label for label in ("ham", "spam")]

    def files(self, name: str) -> list[Path]:
        return mail.files(mail.corpus(name, self._mail_folder))

    def new_folder(self, lasting: bool = False) -> Path:
        folder = Path(mkdtemp(dir=self._folder))
        (self.lasting if lasting else self.stack).callback(shutil.rmtree, folder)
        return folder

    def train(self, name: str) -> Cost:
        """Train a new model, which later rows then use."""
        self._models[name] = self.new_folder(lasting=True) / "model.npz"
        return self.run("train", *self.corpus(name), "-m", self._models[name])

    def model(self, name: str) -> Path:
        """Give a new copy of a model that was trained on this mail."""
        if name not in self._models:
            self.train(name)
        return self.copy(self._models[name])

    def copy(self, model: Path) -> Path:
        """Copy a model with all that lies beside it."""
        folder = shutil.copytree(model.parent, self.new_folder(), dirs_exist_ok=True)
        return folder / model.name


class Row(NamedTuple):
    work: str
    given: str
    prepare: Callable[[Release], Job]
    rounds: int = 1
    rival: tuple[str, Callable[[Release], Job]] | None = None
    """Other work that takes turns with it, with its name."""
    is_new: bool = False
    """Whether earlier releases lack it."""
