"""The kinds by name."""

from spamnb.models.bernoulli import Bernoulli
from spamnb.models.calibrated import Calibrated
from spamnb.models.categorical import Categorical
from spamnb.models.gaussian import Gaussian
from spamnb.models.gda import GDA
from spamnb.models.kind import Kind
from spamnb.models.logistic import Logistic
from spamnb.models.mixed import Mixed
from spamnb.models.multinomial import Multinomial

KINDS: dict[str, type[Kind]] = {
    "calibrated": Calibrated,
    "bernoulli": Bernoulli,
    "multinomial": Multinomial,
    "categorical": Categorical,
    "gaussian": Gaussian,
    "mixed": Mixed,
    "gda": GDA,
    "logistic": Logistic,
}
