"""Packs: a data set as a few large Arrow shards, which the loaders open like the files that they came from."""

from stoker.pack._verifying import verify
from stoker.pack._writing import Packed, write

__all__ = ["Packed", "verify", "write"]
