"""Making and renumbering columns of `ClassLabel`."""

from collections.abc import Mapping

from stoker.datasets._operations._rewriting import is_in_memory, read_in_batches
from stoker.datasets._reading._reader import Format, Reader
from stoker.datasets._schema._types import ClassLabel, Value, leaves, with_leaves
from stoker.datasets._storage._table import View
from stoker.datasets.arrow_writer import Collector, in_memory
from stoker.errors import ArgumentError


def encoded(name: str, view: View, include_nulls: bool) -> View:
    """As labels whose names are its values as text, sorted."""
    if not isinstance(view.stored.feature, Value):
        raise ArgumentError(f'column "{name}": only a Value can become labels, not {view.stored.feature!r}')
    values = Reader({name: view}, Format()).column(name, slice(None))
    texts = [None if value is None and not include_nulls else str(value) for value in values]
    features = {name: ClassLabel(names=sorted(text for text in set(texts) if text is not None))}
    return in_memory({name: texts}, features).views(features)[name]


def aligned(name: str, view: View, numbers: Mapping[str, int]) -> View:
    """Under the numbers of a model's `label2id`. Names that differ only in case are matched too."""
    found = list(leaves(view.stored.feature))
    if len(found) != 1 or not isinstance(labels := found[0], ClassLabel):
        raise ArgumentError(f'column "{name}": it must hold ClassLabel, or lists of it, not {view.stored.feature!r}')
    if sorted(numbers.values()) != list(range(len(numbers))):
        raise ArgumentError(f"label2id must number its names from 0 to {len(numbers) - 1}, not as {dict(numbers)}")
    folded = {label.lower(): number for label, number in numbers.items()}
    new: dict[int | None, int | None] = {None: None, -1: -1}
    for old, label in enumerate(map(str, labels.names)):
        if (number := numbers.get(label, folded.get(label.lower()))) is not None:
            new[old] = number

    def renumbered(value: list[object] | int | None) -> object:
        if isinstance(value, list):
            return [renumbered(item) for item in value]  # type: ignore[arg-type]
        if value not in new:
            raise ArgumentError(f'column "{name}": label2id lacks {labels.int2str(value)!r}; it has {list(numbers)}')
        return new[value]

    wanted = ClassLabel(names=sorted(numbers, key=numbers.__getitem__))
    features = {name: with_leaves(view.stored.feature, lambda _: wanted)}
    with Collector(is_in_memory({name: view}), features=features) as collector:
        for batch in read_in_batches({name: view}):
            collector.write_batch({name: renumbered(batch[name])})
        return collector.table().views(features)[name]
