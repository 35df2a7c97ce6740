"""Models with a forward prediction: the linear Gaussian model and background cosmology."""
