"""What the Rust runner yields to for imgaug: hooks, augmenters that users wrote, and built-ins' parts in Python."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables import _forms
from stoker.imgaug.augmentables.batches import WorkingBatch, columns_of
from stoker.imgaug.augmenters.core.compiled import Child, Compiled
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.random import streams
from stoker.program.tree import Keys

if TYPE_CHECKING:
    from stoker.imgaug.augmenters.core.augmenter import Augmenter

#: The columns that hooks keep from an augmenter, by name.
Withheld = list[tuple[str, Any]]


def run_on_copy(
    augmenter: "Augmenter", columns: _forms.Columns, parents: Parents | None, hooks: Hooks
) -> _forms.Columns:
    """Users' code may change what it is given, so it gets copies, and images with an axis for channels."""
    compiled = augmenter._compile()
    try:
        if hooks is not None and not hasattr(hooks, "is_activated"):
            raise ArgumentTypeError(f"hooks must be a HooksImages, not {type(hooks).__name__}")
        batch = WorkingBatch(*(_forms.with_channels(columns[0]), *columns[1:]))
        for name, entries, _ in batch.columns:
            _forms.check_column(name, entries, batch.nb_rows)
    except ArgumentError as error:
        raise compiled.titled(error) from None
    batch = batch.deepcopy()
    images, *labels = columns_of(run(augmenter, compiled, compiled.keys(batch.nb_rows), batch, parents, hooks))
    if isinstance(images, np.ndarray):
        images = np.require(images, requirements=["C", "W"])
    elif images is not None:
        images = [np.require(image, requirements=["C", "W"]) for image in images]
    return images, *labels


def run(
    augmenter: "Augmenter",
    compiled: Compiled,
    keys: Keys,
    batch: WorkingBatch,
    parents: Parents | None,
    hooks: Hooks,
) -> WorkingBatch:
    parents = parents or []
    withheld = _before(augmenter, batch, parents, hooks)
    if not batch.empty and compiled.in_python:
        batch = _run_in_python(augmenter, keys, batch, parents, hooks)
    elif not batch.empty:
        batch = run_builtin(augmenter, compiled, keys, batch, parents, hooks)
    return _after(augmenter, batch, parents, hooks, withheld)


def run_builtin(
    augmenter: "Augmenter",
    compiled: Compiled,
    keys: Keys,
    batch: WorkingBatch,
    parents: Parents | None,
    hooks: Hooks,
) -> WorkingBatch:
    """Changes `batch` in place. The caller has asked the hooks about this augmenter, but not about its children."""
    host = _Host((augmenter, compiled), parents or [], hooks)
    vars(batch).update(vars(_native.run_imgaug_with_host(compiled.program.native, keys, host, batch)))
    return batch


def _before(augmenter: "Augmenter", batch: WorkingBatch, parents: Parents, hooks: Hooks) -> Withheld:
    if hooks is not None:
        _process(batch, hooks.preprocess, augmenter, parents)
    # imgaug does not ask hooks about an augmenter that is switched off.
    if not augmenter.activated:
        return batch._withhold(lambda _: False)
    if hooks is None:
        return []
    return batch._withhold(lambda value: hooks.is_activated(value, augmenter=augmenter, parents=parents, default=True))


def _after(
    augmenter: "Augmenter", batch: WorkingBatch, parents: Parents, hooks: Hooks, withheld: Withheld
) -> WorkingBatch:
    batch.invert_apply_propagation_hooks_(withheld)
    if hooks is not None:
        _process(batch, hooks.postprocess, augmenter, parents)
    return batch


def _process(batch: WorkingBatch, hook: Any, augmenter: "Augmenter", parents: Parents) -> None:
    for name, value, _ in batch.columns:
        if (result := hook(value, augmenter=augmenter, parents=parents)) is None:
            raise ArgumentTypeError(f"{augmenter._title()}: a preprocessor or postprocessor must return the {name}")
        setattr(batch, name, result)


def _run_in_python(
    augmenter: "Augmenter", keys: Keys, batch: WorkingBatch, parents: Parents, hooks: Hooks
) -> WorkingBatch:
    # It gets a generator to itself, since the code may draw any number of times.
    _, seed, position = keys[0]
    rows, names, whole = batch.nb_rows, batch.get_column_names(), batch._part is None
    rng = streams.derived(seed, position + batch._rows()[0][0])
    with streams.covering(rng, replacing=augmenter.random_state):
        result = augmenter._augment_batch_(batch, random_state=rng, parents=parents, hooks=hooks)
    if not isinstance(result, WorkingBatch):
        raise ArgumentTypeError(
            f"{augmenter._title()}: _augment_batch_ must return the batch, not {type(result).__name__}"
        )
    # It may change the size of a whole batch, if it does so for every column.
    counts = {name: len(getattr(result, name)) for name in names if getattr(result, name) is not None}
    if len(set(counts.values()) | (set() if whole and all(counts.values()) else {rows})) > 1:
        raise ArgumentError(f"{augmenter._title()}: got a batch of {rows}, but returned {counts}")
    return result


class _Visit(NamedTuple):
    """A node that the runner has entered, with all that has to be put back when it leaves."""

    node: Child | None
    parents: Parents
    #: None if the hooks were not asked about it here: the root's caller does that, and so does an augmenter in Python.
    inactive: Withheld | None = None
    unpropagated: Withheld | None = None
    take_back: Callable[[WorkingBatch], None] | None = None
    given: _forms.Columns = ()


class _Host:
    """A `stoker.program.Host` whose rows are imgaug's batches."""

    def __init__(self, root: Child, parents: Parents, hooks: Hooks) -> None:
        self._root, self._parents, self._hooks, self.watches_every_node = root, parents, hooks, hooks is not None
        self._path: list[_Visit] = []

    def _current(self) -> tuple["Augmenter", Compiled, Parents]:
        visit = self._path[-1]
        assert visit.node is not None, "the runner does nothing in a branch that is left out"
        return *visit.node, visit.parents

    def enter(self, child: int | None, rows: WorkingBatch) -> WorkingBatch:
        node: Child | None = self._root
        parents, hooks = self._parents, self._hooks
        if child is not None:
            parent, compiled, parents = self._current()
            node, parents = compiled.children[child], [*parents, parent]
        if node is None or node[1].in_python:
            self._path.append(_Visit(node, parents))
            return rows
        augmenter, compiled = node
        inactive = None if child is None else _before(augmenter, rows, parents, hooks)
        unpropagated = take_back = None
        if compiled.children and (hooks is not None or not compiled.native):
            unpropagated = rows.apply_propagation_hooks_(augmenter, hooks, parents)
            take_back = augmenter._lend_labels(rows)
        self._path.append(_Visit(node, parents, inactive, unpropagated, take_back, columns_of(rows)))
        return rows

    def leave(self, rows: WorkingBatch, ran_natively: bool) -> WorkingBatch:
        node, parents, inactive, unpropagated, take_back, given = self._path.pop()
        if node is None:
            return rows
        augmenter, compiled = node
        if ran_natively and compiled.recoverer is not None:
            compiled.recovered(columns_of(rows), given)
        if take_back is not None:
            take_back(rows)
        rows.invert_apply_propagation_hooks_(unpropagated or [])
        return rows if inactive is None else _after(augmenter, rows, parents, self._hooks, inactive)

    def step(self, seed: int, position: int, rows: WorkingBatch) -> WorkingBatch:
        augmenter, compiled, parents = self._current()
        if not compiled.in_python:
            return augmenter._edit_labels(rows)
        with streams.covering(streams.derived(seed, position)):
            result: WorkingBatch = augmenter.augment_batch_(rows, parents=parents, hooks=self._hooks)
        return result

    def masks(self, seed: int, position: int, rows: WorkingBatch) -> list[NDArray[np.float32]]:
        augmenter = self._current()[0]
        masks = augmenter._masks(rows, streams.derived(seed, position + rows._rows()[0][0]))
        if len(masks) != rows.nb_rows or any(np.ndim(mask) > 3 for mask in masks):
            shapes = list(map(np.shape, masks))
            raise ArgumentError(f"{augmenter._title()}: {rows.nb_rows} images cannot take masks of the shapes {shapes}")
        return [np.ascontiguousarray(np.atleast_3d(mask), np.float32) for mask in masks]

    def selection(self, rows: WorkingBatch) -> tuple[Sequence[int], int]:
        return rows._rows()

    def select(self, rows: WorkingBatch, indices: list[int]) -> WorkingBatch:
        return rows.subselect_rows_by_indices(indices)

    def merge(self, rows: WorkingBatch, indices: list[int], part: WorkingBatch) -> WorkingBatch:
        return rows.invert_subselect_rows_by_indices_(indices, part)

    def columns(self, rows: WorkingBatch) -> _forms.Columns:
        return columns_of(rows)

    def with_columns(self, rows: WorkingBatch, columns: _forms.Columns) -> WorkingBatch:
        fresh = object.__new__(type(rows))
        vars(fresh).update(vars(rows))
        return fresh._fill(columns)
