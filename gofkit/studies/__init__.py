"""Simulation studies: size, power, or any number over repeated samples."""

from gofkit.studies.rates import power
from gofkit.studies.replication import replicate

__all__ = ["power", "replicate"]
