"""Augmenters that work around their children. `_around` does the same for children that Python runs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from stoker._support import checks
from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import _BatchInAugmentation as Rows, columns_of
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.augmenters.core.compiled import Code
from stoker.imgaug.augmenters.meta.lists import handle_children_list
from stoker.imgaug.basics.predicates import is_single_integer
from stoker.imgaug.parameters.base import Description
from stoker.imgaug.random import streams

__all__ = ["WithChannels"]

#: Runs the child of that index.
RunChild = Callable[[int, Rows], Rows]


def around(name: str, **fields: Any) -> Description:
    return {"around": {name: fields}}


def draws_by_row(parameter: iap.StochasticParameter, batch: Rows, source: tuple[int, int]) -> list[Any]:
    """What the native program would draw first for each row."""
    return [parameter.draw_sample(streams.at(source[0], source[1] + row)) for row in batch._rows()[0]]


def run_node(node: Description, title: str, batch: Rows, source: tuple[int, int] = (0, 0)) -> Rows:
    return batch._fill(Code(title, True, node, []).program.run([(0, *source)], columns_of(batch), batch._rows()))


def sizes_of(batch: Rows) -> dict[str, list[dict[str, Any]]]:
    """For each entry, the size of its image and that of its own array."""

    def sizes(entry: Any) -> dict[str, Any]:
        array = getattr(entry, "arr_0to1", getattr(entry, "arr", entry))
        return {"frame": entry.shape[:2], "size": array.shape[:2]}

    return {name: list(map(sizes, entries)) for name, entries, _ in batch.columns}


def run_on_entries(batch: Rows, title: str, node_for: Callable[[str, int], Description | None]) -> Rows:
    """Runs a node of its own on each entry of each column."""
    for name, entries, _ in batch.columns:
        results = list(entries)
        for row, entry in enumerate(entries):
            if (node := node_for(name, row)) is not None:
                results[row] = getattr(run_node(node, title, Rows(**{name: [entry]})), name)[0]
        setattr(batch, name, restacked(results, entries))
    return batch


def restacked(images: list[Any], like: Any) -> Any:
    return np.stack(images) if isinstance(like, np.ndarray) and len({image.shape for image in images}) == 1 else images


def on_channels(batch: Rows, channels: Sequence[Sequence[int]], title: str, run_child: RunChild) -> Rows:
    """Lets the child see only these channels of each image."""
    whole = batch.images
    if whole is None:
        return run_child(0, batch)
    for image, own in zip(whole, channels, strict=True):
        if not all(-image.shape[2] <= channel < image.shape[2] for channel in own):
            raise ArgumentError(f"{title}: an image of {image.shape[2]} channels does not have the channels {own}")
    batch.images = restacked([image[..., own] for image, own in zip(whole, channels, strict=True)], whole)
    batch = run_child(0, batch)
    for image, part, own in zip(whole, batch.images, channels, strict=True):
        if (part.shape, part.dtype) != ((*image.shape[:2], len(own)), image.dtype):
            raise ArgumentError(
                f"{title}: its children must keep the shape and dtype, but gave {part.dtype} {part.shape}"
            )
        image[..., own] = part
    batch.images = whole
    return batch


class Wrapper(Augmenter):
    children: Any

    def get_children_lists(self) -> list[Any]:
        return [self.children]

    def _hold(self, children: Any) -> None:
        self.children = handle_children_list(children, self.name, "then")

    def _children(self) -> Sequence[Any]:
        return [self.children]

    def _adopt(self, children: list[Any]) -> None:
        (self.children,) = children


class WithChannels(Wrapper):
    """Applies `children` to some channels. Labels move with them if those are at least half of all."""

    def __init__(
        self,
        channels: Any = None,
        children: Any = None,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.channels = [channels] if is_single_integer(channels) else channels
        self._hold(children)
        self._lower()

    def get_parameters(self) -> list[Any]:
        return [self.channels]

    def _lower(self) -> Description:
        return around("channels", channels=channel_list(self.channels))

    def _around(self, batch: Rows, source: tuple[int, int], run_child: RunChild) -> Rows:
        if self.channels is None or not len(self.channels):
            return run_child(0, batch) if self.channels is None else batch
        before = Rows(*(None, *columns_of(batch)[1:])).deepcopy()
        batch = on_channels(batch, [list(self.channels)] * batch.nb_rows, self._title(), run_child)
        for name, old, _ in before.columns:
            pairs = zip(getattr(batch, name), old, strict=True)
            setattr(batch, name, [new if 2 * len(self.channels) >= (*was.shape, 1)[2] else was for new, was in pairs])
        return batch


def channel_list(channels: Any) -> list[int] | None:
    if channels is not None and not isinstance(channels, Iterable):
        raise ArgumentError(f"channels must be a list of whole numbers or None, not {channels!r}")
    return None if channels is None else [checks.whole_number(one, "a channel", -(2**31)) for one in channels]
