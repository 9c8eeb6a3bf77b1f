"""Augmenters and front ends as stages of Ray Data's `map_batches`, or of anything else that passes dicts of columns.

With a seed and an epoch, what a row draws depends on those and on that row alone, and not on the partitioning.
"""

import copy
import hashlib
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stoker import _native, read_image
from stoker._support import checks
from stoker.audio import FrontEnd
from stoker.audio._samples import IN_MEMORY
from stoker.errors import ArgumentError, ArgumentTypeError, DataError
from stoker.program.lowering import Reseedable

__all__ = ["Augment", "Features"]

#: An augmenter is seeded anew for each row, so it serves one thread at a time.
_turn = threading.Lock()


def _column(batch: Mapping[str, Any], name: str, rows: int | None = None) -> list[Any]:
    """As a list, since pandas would look a row up by its label."""
    if not hasattr(batch, "keys"):
        raise ArgumentTypeError(f"the batch must be a dict of columns, not a {type(batch).__name__}")
    if name not in batch:
        raise ArgumentError(f"the batch has no column {name!r}; it has {list(batch)}")
    values = list(batch[name])
    if rows not in (None, len(values)):
        raise ArgumentError(f"the column {name!r} has {len(values)} rows, and not {rows}")
    return values


def _content(value: Any, name: str) -> Any:
    """Packs and `datasets` hold a file as a dict with its bytes."""
    value = value.get("bytes") if isinstance(value, Mapping) else value
    if value is None or isinstance(value, str | os.PathLike):
        raise DataError(
            f"the column {name!r} must hold arrays or files' bytes, not {value!r}; read or filter out such rows first"
        )
    return value


def _boxes(value: Any, name: str) -> Any:
    try:
        edges = _array(value, np.float32)
    except (TypeError, ValueError) as cause:
        raise ArgumentError(f"each row of the column {name!r} must be n x 4 numbers: {cause}") from None
    if edges.size and edges.shape[-1:] != (4,):
        raise ArgumentError(f"each row of the column {name!r} must be n x 4, not of the shape {edges.shape}")
    return edges.reshape(-1, 4)


def _ragged(rows: Sequence[Any]) -> Any:
    """Always objects, so that the form of a column does not depend on its batch."""
    return np.fromiter(rows, object, len(rows))


def _array(value: Any, dtype: Any = None) -> Any:
    """Arrow's nested lists come as arrays of arrays."""
    is_nested = isinstance(value, np.ndarray) and value.dtype == object
    return np.asarray([_array(item) for item in value] if is_nested else value, dtype)


class Augment:
    """Augments a column of images, as a stage of Ray Data's `map_batches` or of anything that passes dicts of columns.

    Args:
        augmenter: An augmenter of `stoker.imgaug.augmenters`.
        seed: Together with `epoch`, it fixes the draws, which then follow from each row's key. Without `epoch`, it
            repeats only the calls of the process that made the stage.
        epoch: The number of the pass over the data. If this or `seed` is left out, every call draws afresh.
        key: A column of integers or text that tells rows apart. Without it, fixed draws are alike for equal images.
        image: The column of the images, as arrays or as files' bytes. It is replaced by the augmented arrays.
        boxes: A column of n x 4 boxes, which move with the pixels. As in imgaug, none is clipped or dropped.
    """

    #: The number of the next call, unless the draws are fixed.
    _call: int | None = None

    def __init__(
        self,
        augmenter: Reseedable,
        *,
        seed: int | None = None,
        epoch: int | None = None,
        key: str | None = None,
        image: str = "image",
        boxes: str | None = None,
    ) -> None:
        if isinstance(augmenter, type) or not isinstance(augmenter, Reseedable):
            raise ArgumentTypeError(f"augmenter must come from stoker.imgaug.augmenters, not be {augmenter!r}")
        self._augmenter, self._key, self._image, self._boxes = copy.deepcopy(augmenter), key, image, boxes
        if seed is None or epoch is None:
            self._call, self._home = 0, os.getpid()
        seed = augmenter.draw_global_seed() if seed is None else checks.seed(seed)
        self._seed = _native.derive_seed(seed, 0 if epoch is None else checks.whole_number(epoch, "epoch"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _home=None)

    def _seed_of_call(self) -> int:
        if self._call is None:
            return self._seed
        with _turn:
            number = self._call = self._call + 1
        # Ray sends the same copy to every task of every pass, so a copy's count of calls tells nothing apart.
        return _native.derive_seed(self._seed, number if self._home == os.getpid() else checks.fresh_seed())

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        call_seed = self._seed_of_call()
        images, boxes = [], []
        contents = [_content(value, self._image) for value in _column(batch, self._image)]
        others = (self._key, self._boxes, "drawn_size" if "drawn_size" in batch else None)
        keys, given_boxes, drawn_sizes = (_column(batch, name, len(contents)) if name else [] for name in others)
        for row, given in enumerate(contents):
            image = read_image(given) if isinstance(given, bytes) else np.ascontiguousarray(_array(given))
            if self._key is not None:
                mark: bytes | memoryview = str(keys[row]).encode()
            else:
                mark = image.data if self._call is None else str(row).encode()
            seed = _native.derive_seed(call_seed, int.from_bytes(hashlib.blake2b(mark, digest_size=8).digest()))
            with _turn:
                self._augmenter.seed_(seed, deterministic_too=True)
                if self._boxes is None:
                    images.append(self._augmenter(image=image))
                    continue
                edges = _boxes(given_boxes[row], self._boxes)
                if drawn_sizes and isinstance(given, bytes):
                    # A pack's boxes may refer to the pixels as they are stored, which EXIF turns.
                    edges = _native.upright(given, list(map(int, drawn_sizes[row])), edges.tolist())[1]
                edges = np.asarray(edges, np.float32).reshape(1, -1, 4)
                moved = self._augmenter(image=image, bounding_boxes=edges)
            if moved[1].shape != edges.shape:
                raise ArgumentError("the augmenter dropped boxes, which would part them from their labels")
            images.append(moved[0])
            boxes.append(moved[1][0])
        return {**batch, self._image: _ragged(images), **({self._boxes: _ragged(boxes)} if self._boxes else {})}


class Features:
    """Computes speech features from a column of clips, as a stage of Ray Data's `map_batches`.

    It replaces that column with `features`, which are not padded, and `lengths`.

    Args:
        log_mel: A front end of `stoker.audio`. Its dither is fresh, unless it has a seed: then it depends on the clip
            alone.
        audio: The column of the clips. A row holds samples at the front end's rate, or a file's bytes, which are
            decoded and resampled.
    """

    def __init__(self, log_mel: FrontEnd, *, audio: str = "audio") -> None:
        if not isinstance(log_mel, FrontEnd):
            raise ArgumentTypeError(f"log_mel must be a stoker.audio.LogMel or another front end, not {log_mel!r}")
        self._log_mel, self._audio = log_mel, audio

    def _samples(self, value: Any) -> Any:
        if not isinstance(clip := _content(value, self._audio), bytes):
            return np.asarray(clip)
        try:
            return self._log_mel.load(clip)
        except DataError as error:
            name = value.get("path") if isinstance(value, Mapping) else None
            raise type(error)(str(error).replace(IN_MEMORY, name or f"a row of the column {self._audio!r}")) from None

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        clips = [self._samples(clip) for clip in _column(batch, self._audio)]
        features, settings = [self._log_mel(clip) for clip in clips], self._log_mel._settings
        lengths = [own.shape[0 if settings.style == "kaldi" else -1] for own in features]
        if settings.style == "whisper":
            lengths = [-(-len(clip) // settings.hop) for clip in clips]
        others = {name: column for name, column in batch.items() if name != self._audio}
        return others | {
            "features": _ragged(features),
            "lengths": np.array(lengths, np.int64),
        }
