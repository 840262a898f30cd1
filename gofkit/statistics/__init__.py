"""Statistics, each vectorised over a batch of samples."""
