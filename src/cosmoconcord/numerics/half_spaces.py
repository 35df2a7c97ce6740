"""Planes that enclose the samples, so that an evidence target stays inside any hard edge."""

from dataclasses import dataclass

import numpy as np

from cosmoconcord.numerics.arrays import Bools, Floats
from cosmoconcord.numerics.mixture import to_shares

_TILTS = np.geomspace(1.5, 60, 45).tolist()
_MOST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class HalfSpaces:
    """The region normal·z ≤ reach for every plane."""

    normals: Floats  # (k, d)
    reach: Floats  # (k,)

    def excludes(self, z: Floats) -> Bools:
        """Whether each row lies beyond each plane, (n, k)."""
        return np.asarray(z @ self.normals.T > self.reach)

    def contains(self, z: Floats) -> Bools:
        return np.asarray(~self.excludes(z).any(axis=1))

    def with_planes(self, other: "HalfSpaces", chosen: Bools) -> "HalfSpaces":
        normals = np.vstack([self.normals, other.normals[chosen]])
        return HalfSpaces(normals, np.concatenate([self.reach, other.reach[chosen]]))


def edge_candidates(z: Floats, starts: Floats) -> HalfSpaces:
    """Planes that touch whitened rows (n, d): along each start, and where the rows end soonest.

    From each start, descend ln⟨exp(t u·z)⟩ / t over unit vectors u. As the tilt t grows, that tends
    to the distance of the outermost row, which has a sharp minimum along the normal of a cut.
    """
    rows = z[:: -(-len(z) // _MOST_ROWS)].astype(np.float32)
    normals = _unit(starts).astype(np.float32)
    for tilt in _TILTS:
        shares = rows @ (tilt * normals.T)
        to_shares(shares)
        outermost = shares.T @ rows
        sideways = outermost - normals * (outermost * normals).sum(axis=1, keepdims=True)
        normals = _unit(normals - sideways / tilt)
    normals = np.vstack([starts, normals])
    return HalfSpaces(normals, (z @ normals.T).max(axis=0))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
