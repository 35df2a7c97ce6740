"""Matplotlib figures of results. Nothing here computes a statistic.

Each function returns a `Figure` that pyplot does not know about: save it with `figure.savefig`, or
leave it as the last line of a notebook cell. Matplotlib is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
