"""Running a tree of augmenters from Python, for hooks and for augmenters that users wrote.

Every part that can run natively still does, and draws what it would have drawn in one native call.
"""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables import _forms
from stoker.imgaug.augmentables.batches import _BatchInAugmentation, columns_of
from stoker.imgaug.augmenters.core.compiled import Compiled, Sources
from stoker.imgaug.random import streams

if TYPE_CHECKING:
    from stoker.imgaug.augmenters.core.augmenter import Augmenter

Rows = _BatchInAugmentation


def run_on_copy(augmenter: "Augmenter", columns: _forms.Columns, parents: Any, hooks: Any) -> _forms.Columns:
    """Users' code may change what it is given, so it gets copies, and images with an axis for channels."""
    compiled = augmenter._compile()
    try:
        if hooks is not None and not hasattr(hooks, "is_activated"):
            raise ArgumentTypeError(f"hooks must be a HooksImages, not {type(hooks).__name__}")
        batch = Rows(*(_forms.with_channels(columns[0]), *columns[1:]))
        for name, entries, _ in batch.columns:
            _forms.check_column(name, entries, batch.nb_rows)
    except ArgumentError as error:
        raise compiled.titled(error) from None
    batch = batch.deepcopy()
    images, *labels = columns_of(run(augmenter, compiled, compiled.sources(batch.nb_rows), batch, parents, hooks))
    if isinstance(images, np.ndarray):
        images = np.require(images, requirements=["C", "W"])
    elif images is not None:
        images = [np.require(image, requirements=["C", "W"]) for image in images]
    return images, *labels


def run(augmenter: "Augmenter", compiled: Compiled, sources: Sources, batch: Rows, parents: Any, hooks: Any) -> Rows:
    if compiled.native and hooks is None:
        return run_builtin(augmenter, compiled, sources, batch, parents, hooks)
    parents, activated = parents or [], augmenter.activated
    if hooks is not None:
        _process(batch, hooks.preprocess, augmenter, parents)
    # imgaug does not ask hooks about an augmenter that is switched off.
    asks = activated and hooks is not None
    withheld = batch._withhold(
        lambda value: (
            hooks.is_activated(value, augmenter=augmenter, parents=parents, default=True) if asks else activated
        )
    )
    if not batch.empty and compiled.in_python:
        batch = _run_in_python(augmenter, sources, batch, parents, hooks)
    elif not batch.empty:
        batch = run_builtin(augmenter, compiled, sources, batch, parents, hooks)
    batch.invert_apply_propagation_hooks_(withheld)
    if hooks is not None:
        _process(batch, hooks.postprocess, augmenter, parents)
    return batch


def _process(batch: Rows, hook: Any, augmenter: "Augmenter", parents: Any) -> None:
    for name, value, _ in batch.columns:
        if (result := hook(value, augmenter=augmenter, parents=parents)) is None:
            raise ArgumentTypeError(f"{augmenter._title()}: a preprocessor or postprocessor must return the {name}")
        setattr(batch, name, result)


def _run_in_python(augmenter: "Augmenter", sources: Sources, batch: Rows, parents: Any, hooks: Any) -> Rows:
    # A source of its own, since the code may draw any number of times.
    _, seed, position = sources[0]
    rows, names, whole = batch.nb_rows, batch.get_column_names(), batch._part is None
    rng = streams.derived(seed, position + batch._rows()[0][0])
    with streams.covering(rng, own=augmenter.random_state):
        result = augmenter._augment_batch_(batch, random_state=rng, parents=parents, hooks=hooks)
    if not isinstance(result, Rows):
        raise ArgumentTypeError(
            f"{augmenter._title()}: _augment_batch_ must return the batch, not {type(result).__name__}"
        )
    # It may change the size of a whole batch, if it does so for every column.
    counts = {name: len(getattr(result, name)) for name in names if getattr(result, name) is not None}
    if len(set(counts.values()) | (set() if whole and all(counts.values()) else {rows})) > 1:
        raise ArgumentError(f"{augmenter._title()}: got a batch of {rows}, but returned {counts}")
    return result


def run_builtin(
    augmenter: "Augmenter", compiled: Compiled, sources: Sources, batch: Rows, parents: Any, hooks: Any
) -> Rows:
    if compiled.native and (hooks is None or not compiled.children):
        return batch._fill(compiled.run(sources, columns_of(batch), batch._rows()))
    withheld = batch.apply_propagation_hooks_(augmenter, hooks if compiled.children else None, parents)
    if hasattr(augmenter, "_around"):

        def run_child(index: int, rows: Rows) -> Rows:
            return _run_child(compiled, index, sources, rows, [*parents, augmenter], hooks)

        batch = batch if batch.empty else augmenter._around(batch, sources[0][1:], run_child)
        return batch.invert_apply_propagation_hooks_(withheld or [])
    orders = [iter(order) for order in compiled.code.program.choose(sources, batch._rows())]
    waiting: dict[int | None, list[int]] = defaultdict(list)
    rows = list(range(len(orders)))
    while True:
        for row in rows:
            waiting[next(orders[row], None)].append(row)
        waiting.pop(None, None)
        if not waiting:
            return batch.invert_apply_propagation_hooks_(withheld or [])
        # The earliest first, so that in a fixed order each child is called once.
        index = min(index for index in waiting if index is not None)
        rows = sorted(waiting.pop(index))
        if len(rows) == len(orders):
            batch = _run_child(compiled, index, sources, batch, [*parents, augmenter], hooks)
        else:
            part = _run_child(
                compiled, index, sources, batch.subselect_rows_by_indices(rows), [*parents, augmenter], hooks
            )
            batch.invert_subselect_rows_by_indices_(rows, part)


def _run_child(parent: Compiled, index: int, sources: Sources, batch: Rows, parents: Any, hooks: Any) -> Rows:
    if (entry := parent.children[index]) is None:
        return batch
    child, first, compiled = entry
    seed, position = _native.child_seed(sources[0][1], index), sources[0][2]
    if compiled.in_python:
        with streams.covering(streams.derived(seed, position)):
            result: Rows = child.augment_batch_(batch, parents=parents, hooks=hooks)
        return result
    own = [(place - first, key, start) for place, key, start in sources if first <= place < first + compiled.size]
    inherited = [] if own and own[0][0] == 0 else [(0, seed, position)]
    return run(child, compiled, [*inherited, *own], batch, parents, hooks)
