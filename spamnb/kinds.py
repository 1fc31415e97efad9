"""The kinds, for use on plain arrays. docs/api.md says what stays compatible."""

from spamnb.models.arrays import Features
from spamnb.models.bernoulli import Bernoulli
from spamnb.models.calibrated import Calibrated
from spamnb.models.categorical import Categorical
from spamnb.models.gaussian import Gaussian
from spamnb.models.gda import GDA
from spamnb.models.kind import Kind
from spamnb.models.logistic import Logistic
from spamnb.models.mixed import Mixed
from spamnb.models.multinomial import Multinomial

__all__ = [
    "GDA", "Bernoulli", "Calibrated", "Categorical", "Features", "Gaussian", "Logistic", "Mixed",
    "Multinomial",
]  # fmt: skip

KINDS: dict[str, type[Kind]] = {
    kind.__name__.lower(): kind
    for kind in (Calibrated, Bernoulli, Multinomial, Categorical, Gaussian, Mixed, GDA, Logistic)
}
