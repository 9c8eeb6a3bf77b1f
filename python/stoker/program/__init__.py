"""The program: a tree of operations that belongs to no library. Transforms lower to it, and loaders run it."""

from stoker.program.arrays import Sample, run
from stoker.program.lowering import Lowerable
from stoker.program.nodes import Description, around, operation, some_of
from stoker.program.tree import Host, Program

__all__ = [
    "Description",
    "Host",
    "Lowerable",
    "Program",
    "Sample",
    "around",
    "operation",
    "run",
    "some_of",
]
