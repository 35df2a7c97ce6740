"""Either kind of posterior."""

from typing import TypeAlias

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.gaussian import Gaussian

Posterior: TypeAlias = Chain | Gaussian
