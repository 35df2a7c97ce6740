"""Array mathematics that knows nothing of chains or cosmology."""
