"""Some samples of a scan, or those of several, as one scan that reads its bytes through them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from stoker import _native
from stoker._support.problems import Problem
from stoker.errors import ArgumentError, ArgumentTypeError, OutOfRangeError, StateError
from stoker.sources import kept, labels
from stoker.sources.assembly import RANGES, Description, fingerprint
from stoker.sources.columns import SAMPLE, Column, Columns, Indices, concatenated

FORMAT = "selection"
_IDS = ("image_ids", "image_ids_json")
_CATEGORY_IDS = ("category_ids", "category_ids_json")
#: What `channels` holds for a clip that names none.
_ALL_CHANNELS = 2**32 - 1


def checked_indices(indices: ArrayLike | slice, count: int) -> Indices:
    if isinstance(indices, slice):
        return np.arange(count)[indices]
    given = np.asarray(list(indices) if hasattr(indices, "__next__") else indices)  # type: ignore[arg-type]
    if given.ndim != 1 or (given.size and given.dtype.kind not in "biu"):
        raise ArgumentTypeError("indices must be a list of whole numbers, a slice, or a bool for each sample")
    if given.dtype == bool:
        if len(given) != count:
            raise ArgumentError(f"there are {count} samples, and {len(given)} bools to select them by")
        return np.flatnonzero(given)
    if (outside := given[(given >= count) | (given < -count)]).size:
        raise OutOfRangeError(f"index {outside[0]} is out of range for {count} samples")
    return given.astype(np.int64) % count


def held_out(groups: Indices, share: float, seed: int) -> Indices:
    """So large a share of the samples, and of each group as nearly as whole numbers allow."""
    # NumPy may change its streams, and a split must outlast that. This is SplitMix64, which never gives a number twice.
    keys = np.arange(len(groups), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    keys += np.uint64(_native.derive_seed(seed, 0))
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    order, sizes = np.lexsort((keys, groups)), np.bincount(groups)
    starts, total = np.cumsum(sizes) - sizes, min(max(round(share * len(groups)), 1), len(groups) - 1)
    counts = np.floor(sizes * share).astype(np.int64)
    # What rounding leaves goes to the groups that it cost most, but last to one that would keep no sample.
    losses = sizes * share - counts - (counts + 1 == sizes)
    counts[np.lexsort((keys[order[starts]], -losses))[: max(total - counts.sum(), 0)]] += 1
    return np.sort(order[np.arange(len(order)) - np.repeat(starts, sizes) < np.repeat(counts, sizes)])


def selected(parts: Sequence[_native.Scanned], samples: Indices, **replaced: Column) -> _native.Scanned:
    """`samples` count through all `parts`, one after the other. `replaced` has a row for each of those samples."""
    if not len(samples):
        raise ArgumentError("the selection has no sample")
    if samples.max() >= (starts := np.cumsum([0, *map(len, parts)]))[-1]:
        raise StateError(f"{parts[0].root()}: it has fewer samples than when they were selected")
    kind, all_columns = parts[0].kind(), [Columns.of(part.columns()) for part in parts]
    marks = [columns["fingerprint"].values for columns in all_columns if "fingerprint" in columns]
    has_transcripts = kind == "speech" and not labels.has_classes(parts[0])
    for columns in all_columns:
        columns.remove(*RANGES, "blocks", "fingerprint", "lists", "list_ends")
        _reshape_keypoints(columns, to_instances=True)
    if len(parts) > 1:
        _reconcile(parts, all_columns)
    columns = concatenated(all_columns).take(samples)
    _reshape_keypoints(columns, to_instances=False)
    columns |= replaced
    if kind == "classification":
        columns["fingerprint"] = fingerprint([*marks, samples])
    if has_transcripts:
        columns["labels"] = Column(np.arange(len(samples)))
    owners = np.searchsorted(starts, samples, "right") - 1
    origins = np.stack([owners, samples - starts[owners]], axis=1).astype(np.uint64)
    problems = [Problem(*fields) for part in parts for fields in part.problems(part.problem_count())]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes()))
    source_format = parts[0].source_format()
    if (
        len(parts) > 1
        and source_format == "coco"
        and not (set(_IDS) & set(columns) and set(_CATEGORY_IDS) & set(columns))
    ):
        source_format = FORMAT
    description = Description(kind, FORMAT, source_format, parts[0].root(), problems, notes)
    return _native.assemble_chosen(description, columns.to_native(), list(parts), origins)


def _reshape_keypoints(columns: Columns, *, to_instances: bool) -> None:
    """Keypoints are stored with a row for each point, and can be taken only with one for each instance."""
    if "keypoints" in columns and (count := len(columns.texts("keypoint_names"))):
        shape, per = ((-1, count, 3), "instances") if to_instances else ((-1, 3), "keypoint_of_instance")
        columns["keypoints"] = Column(columns["keypoints"].values.reshape(shape), per)


def _reconcile(parts: Sequence[_native.Scanned], all_columns: list[Columns]) -> None:
    """Gives all parts the same columns, and one numbering of their classes."""
    kind = parts[0].kind()
    for aspect in zip(*map(_aspects, parts, all_columns), strict=True):
        if different := [found for _, found in aspect if found != aspect[0][1]]:
            raise ArgumentError(
                f"data sets that differ in {aspect[0][0]} cannot be added: {aspect[0][1]}, {different[0]}"
            )
    names = [columns.texts("classes") for columns in all_columns]
    if any(own != names[0] for own in names):
        if kind == "segmentation" or "values" in all_columns[0]:
            raise ArgumentError(f"data sets with other classes cannot be added: {names[0][:5]}, {names[-1][:5]}")
        # The first keeps its labels.
        classes = list(dict.fromkeys(name for own in names for name in own))
        for columns in all_columns:
            columns |= labels.renumbered(columns, classes)
    has_areas = any("areas" in columns for columns in all_columns)
    has_channels = any("channels" in columns for columns in all_columns)
    for columns in all_columns:
        _forget_cuts(columns)
        if has_channels and "channels" not in columns:
            columns["channels"] = Column(np.full(len(columns["labels"].values), _ALL_CHANNELS, np.uint32))
        if has_areas and "areas" not in columns:
            columns["areas"] = Column(np.full(len(columns["labels"].values), math.nan, np.float32), "instances")
    # Results are written by these ids, so they stay only where they still mean one image, and one class.
    image_ids = [_ids(columns, _IDS) for columns in all_columns]
    are_distinct = len({one for own in image_ids for one in own}) == sum(map(len, parts))
    has_one_form = len({_IDS[0] in columns for columns in all_columns}) == 1
    category_ids = {(*own, *_ids(columns, _CATEGORY_IDS)) for own, columns in zip(names, all_columns, strict=True)}
    for columns in all_columns:
        columns.remove(
            *(() if are_distinct and has_one_form else _IDS), *(_CATEGORY_IDS if len(category_ids) > 1 else ())
        )
    layouts = [
        {
            (name, columns[name].values.dtype, columns[name].values.shape[1:], columns[name].is_offsets)
            for name in columns.below(SAMPLE)
        }
        for columns in all_columns
    ]
    if odd := set.union(*layouts) - set.intersection(*layouts):
        raise ArgumentError(
            f"these data sets cannot be added: they hold {min(name for name, *_ in odd)} in different forms"
        )


def _aspects(part: _native.Scanned, columns: Columns) -> list[tuple[str, object]]:
    """What two data sets must agree in."""
    label_type: object = None
    if part.kind() == "speech":
        label_type = "class" if part.classes() else "number" if part.source_format() == "dali" else "text"
    elif part.kind() == "classification":
        label_type = labels.label_type(columns)
    return [
        ("their kind", part.kind()),
        ("the type of their labels", label_type),
        ("their targets", columns.texts("targets")),
        ("their keypoints", (columns.texts("keypoint_names"), _ids(columns, ("flip_idx", "")))),
        ("their kept columns", sorted(columns.texts(kept.NAMES))),
    ]


def _ids(columns: Columns, names: tuple[str, str]) -> list[object]:
    as_numbers, as_text = names
    return list(columns[as_numbers].values.tolist() if as_numbers in columns else columns.texts(as_text))


def _forget_cuts(columns: Columns) -> None:
    """Describes the clips that a pack has cut from their files as whole files, so that others can stand beside them."""
    if (cut := columns.pop("cut_durations", None)) is not None:
        seconds = cut.values.view(np.float64)
        columns["durations"] = Column(np.where(np.isnan(seconds), columns.numbers("durations", np.float64), seconds))
        for name, value in [("offsets", 0.0), ("segment_durations", math.nan), ("may_be_whole", 0)]:
            columns[name] = Column(np.full_like(columns[name].values, value))
        if "channels" in columns:
            channels = columns.numbers("channels", np.uint32)
            columns["channels"] = Column(np.where(channels == _ALL_CHANNELS, channels, np.uint32(0)))
