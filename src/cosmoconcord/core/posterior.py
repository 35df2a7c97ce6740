"""Either kind of posterior, and how two of them can be related."""

from typing import Literal, TypeAlias, get_args

from cosmoconcord.core.chain import Chain
from cosmoconcord.core.gaussian import Gaussian

Posterior: TypeAlias = Chain | Gaussian
Relation: TypeAlias = Literal["independent", "update"]
RELATIONS = get_args(Relation)
