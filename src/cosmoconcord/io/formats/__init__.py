"""One module for each writer of chains. Each has `read(path, options) -> Draft`."""
