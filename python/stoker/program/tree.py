"""`Program`: a node with its children, compiled on first use."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.errors import ArgumentTypeError
from stoker.program.nodes import PYTHON_STEP, Description
from stoker.program.parameters import PythonParameters, encode

#: The id, seed and position of each node that does not inherit its key. Ids count the nodes from the root, parents
#: first, and the root's key comes first.
Keys = list[tuple[int, int, int]]
#: Images, heatmaps, segmentation maps, keypoints, boxes, polygons and line strings: an entry for each row, or None.
Columns = tuple[Any, ...]
#: Whether a host runs a node, or makes its masks if it is a blend. A node that prefers a host also runs without one.
HostUse = Literal["never", "preferred", "required"]

Rows = TypeVar("Rows")


class Program:
    """It is never edited, so its compiled form is kept for good.

    Args:
        name: What errors call this node.
        node: A description from `nodes`, or a function `(sample, generator) -> sample` that `run` calls for each row.
        conventions: The choices in which libraries differ, as the fields of `Conventions` in `rust/augment`.
    """

    def __init__(
        self,
        name: str,
        node: Description | Callable[..., Any],
        children: Sequence["Program"] = (),
        *,
        activated: bool = True,
        conventions: Description | None = None,
        host_use: HostUse = "never",
    ) -> None:
        self.name, self.children = name, list(children)
        for child in self.children:
            if not isinstance(child, Program):
                raise ArgumentTypeError(
                    f"{name}: a child must be a Program, such as an augmenter's to_program(), "
                    f"not of type {type(child).__name__}"
                )
        self.function: Callable[..., Any] | None = node if callable(node) else None
        node = PYTHON_STEP if callable(node) else node
        host_use = "required" if node is PYTHON_STEP else host_use
        #: Whether any node runs on a host where there is one, and whether any cannot do without.
        self.uses_host: bool = host_use != "never"
        self.needs_host: bool = host_use == "required"
        for child in children:
            self.uses_host, self.needs_host = self.uses_host or child.uses_host, self.needs_host or child.needs_host
        self.description: Description = {
            "name": name,
            "activated": activated,
            "node": node,
            "conventions": conventions or {},
            "uses_host": host_use != "never",
            "children": [child.description for child in children],
        }

    @cached_property
    def _encoded(self) -> tuple[str, PythonParameters]:
        return encode(self.description)

    @cached_property
    def native(self) -> _native.Program:
        return _native.Program(*self._encoded)

    @property
    def needs_python(self) -> bool:
        """Whether a step or a parameter is written in Python, so that native threads cannot run the program alone."""
        return self.needs_host or bool(self._encoded[1])

    @property
    def may_flip(self) -> bool:
        """Whether a node is a flip, or a random crop that flips."""
        operations = self.description["node"].get("operation", {})
        flips_crop = operations.get("resized_crop", {}).get("region", {}).get("random", {}).get("flip")
        flips = bool(flips_crop) or any(name.startswith("flip_") for name in operations)
        flips |= "flip_" in str(operations.get("computed", {}).get("actions"))
        return bool(self.description["activated"]) and (flips or any(child.may_flip for child in self.children))

    def to_program(self) -> "Program":
        return self

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("_encoded", "native")}


class Host(Protocol[Rows]):
    """What the Rust runner yields to. It holds a batch in any form, `Rows`, and runs the steps that are in Python.

    The runner chooses children, derives keys and works out wrappers, so a host has no rule of its own for any node.
    """

    #: Whether the host must enter every node, so that no subtree may run in one native call.
    watches_every_node: bool

    def enter(self, child: int | None, rows: Rows) -> Rows:
        """Goes to that child of the current node, or to the root."""

    def leave(self, rows: Rows, ran_natively: bool) -> Rows:
        """Goes back to the parent. `ran_natively` says that the whole node ran in one call."""

    def step(self, seed: int, position: int, rows: Rows) -> Rows:
        """Runs the current node. The row of number n draws from `seed` at `position + n`."""

    def masks(self, seed: int, position: int, rows: Rows) -> list[NDArray[np.float32]]:
        """The current blend's mask for each row, as a contiguous array of three axes."""

    def selection(self, rows: Rows) -> tuple[Sequence[int], int]:
        """The numbers of these rows in the whole batch, and the size of that batch."""

    def select(self, rows: Rows, indices: list[int]) -> Rows: ...

    def merge(self, rows: Rows, indices: list[int], part: Rows) -> Rows: ...

    def columns(self, rows: Rows) -> Columns: ...

    def with_columns(self, rows: Rows, columns: Columns) -> Rows:
        """New rows that hold `columns`, and are like `rows` in all else."""
