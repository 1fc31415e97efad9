"""What a user chooses about a model, checked once."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from spamnb.corpus.batch import Needs
from spamnb.errors import SpamnbError
from spamnb.kinds import DEFAULT_KIND, KINDS
from spamnb.kinds.arrays import Features
from spamnb.kinds.kind import Kind
from spamnb.meaning.source import DEFAULT_ENCODER, Source
from spamnb.score.verdict import UNSURE


@dataclass(frozen=True)
class Settings:
    kind: str = DEFAULT_KIND
    alpha: float | None = None
    """None is the kind's default."""
    min_count: int = 1
    max_features: int | None = None
    words_only: bool = False
    traits: bool = False
    """Fit the logistic kind on traits instead of tokens."""
    encoder: Source | None = None
    """Weigh meaning too, with this encoder."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SpamnbError(f"there is no kind {self.kind!r}; choose from {', '.join(KINDS)}")
        if self.alpha is not None and not 0 < self.alpha < math.inf:
            raise SpamnbError(f"alpha must be a finite, positive number, not {self.alpha}; try 1")
        if self.alpha is not None and self.alpha > 1e100:
            raise SpamnbError("an alpha above 1e100 would overflow; try 1")
        if self.min_count < 1 or (self.max_features is not None and self.max_features < 1):
            raise SpamnbError("--min-count and --max-features must be at least 1")
        if self.traits and not KINDS[self.kind].traits_on_request:
            raise SpamnbError("--traits is a choice for the logistic kind; add --kind logistic")
        if self.encoder and not KINDS[self.kind].takes_meaning:
            raise SpamnbError(f"a {self.kind} model cannot weigh meaning; leave out --kind")

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> "Settings":
        encoder = saved.get("encoder")
        return cls(**{**saved, "encoder": encoder and Source(**encoder)})

    def to_save(self) -> dict[str, Any]:
        return asdict(self) | {"encoder": self.encoder and self.encoder._asdict()}

    @property
    def uses_tokens(self) -> bool:
        return KINDS[self.kind].takes_tokens and not self.traits

    @property
    def trims(self) -> bool:
        """Whether only some of the tokens are kept."""
        return self.min_count > 1 or self.max_features is not None

    @property
    def label(self) -> str:
        """A short name for these settings in `evaluate`'s tables."""
        name = self.kind + " on traits" * self.traits + " with meaning" * bool(self.encoder)
        usual = self.alpha in (None, KINDS[self.kind].default_alpha)
        return name if usual else f"{name} alpha={self.alpha:g}"

    @property
    def options(self) -> list[str]:
        """The options with which `train` makes a model with these settings."""
        usual, options = Settings(alpha=KINDS[self.kind].default_alpha), []
        for name, value in vars(self).items():
            if isinstance(value, Source):
                value = value.name
            if name == "encoder" and value == DEFAULT_ENCODER:
                options.append("--meaning")
            elif value and value != getattr(usual, name):
                option = f"--{name.replace('_', '-')}"
                options.append(option if value is True else f"{option}={value}")
        return options

    @property
    def needs(self) -> Needs:
        """What must be read from each message."""
        traits = self.traits or KINDS[self.kind].takes_traits
        return Needs(self.uses_tokens, self.words_only, traits, encoder=self.encoder)

    def select(self, features: Features) -> Features:
        """Hide the traits from a kind that doesn't use them, when they were read for another."""
        if self.needs.traits:
            return features
        return features._replace(continuous=features.continuous[:, :0])

    def new_kind(self) -> Kind:
        return KINDS[self.kind](self.alpha)

    def explicit(self) -> "Settings":
        """The settings to save: only those that the kind uses, and with its alpha spelled out."""
        alpha = float(self.new_kind().alpha) if KINDS[self.kind].takes_alpha else None
        if not self.uses_tokens:
            return Settings(self.kind, alpha, traits=self.traits)
        return replace(self, alpha=alpha)


def check_class_name(name: str) -> str:
    """Return the name if it is safe for a class, which goes into headers, recipes and folders."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name) or name == UNSURE:
        raise SpamnbError(
            f"{name!r} cannot name a class; use up to 32 lower-case letters, digits, - and _, "
            "starting with a letter, and not 'unsure'"
        )
    if name not in ("spam", "ham") and name.startswith(("spam", UNSURE)):
        raise SpamnbError(f"a recipe for spam or unsure could match {name!r}; start it differently")
    return name
