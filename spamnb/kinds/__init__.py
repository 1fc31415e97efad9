"""The kinds, for use on plain arrays. docs/api.md says what stays compatible."""

from spamnb.kinds.arrays import Features
from spamnb.kinds.bernoulli import Bernoulli
from spamnb.kinds.calibrated import Calibrated
from spamnb.kinds.categorical import Categorical
from spamnb.kinds.gaussian import Gaussian
from spamnb.kinds.gda import GDA
from spamnb.kinds.kind import Kind
from spamnb.kinds.logistic import Logistic
from spamnb.kinds.mixed import Mixed
from spamnb.kinds.multinomial import Multinomial

__all__ = [
    "GDA", "Bernoulli", "Calibrated", "Categorical", "Features", "Gaussian", "Logistic", "Mixed",
    "Multinomial",
]  # fmt: skip

KINDS: dict[str, type[Kind]] = {
    kind.__name__.lower(): kind
    for kind in (Calibrated, Bernoulli, Multinomial, Categorical, Gaussian, Mixed, GDA, Logistic)
}
DEFAULT_KIND = "calibrated"
