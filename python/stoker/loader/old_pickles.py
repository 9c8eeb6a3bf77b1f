"""Loaders that were pickled in versions 1 and 2, which held private attributes in place of the settings."""

import json
import math
from typing import Any, NamedTuple, cast

from stoker import _native
from stoker.loader import defaults
from stoker.sources import ClassifiedImages


class Options(NamedTuple):
    """In version 1 the seed, rank, world size and threads were always settled. They open as if they had been given."""

    batch_size: int
    shuffle: bool
    seed: int | None
    threads: int | None
    drop_last: bool
    rank: int | None
    world_size: int | None
    prefetch: int | None
    max_bad_samples: int | None


class Output(NamedTuple):
    size: tuple[int, int]
    fill: list[int]
    mean: list[float]
    std: list[float]
    item_size: int
    channels_last: bool


_Limits = list[int] | None


def upgraded(old: dict[str, object]) -> dict[str, object]:
    """The fields of version 3. What a user's subclass has added stays as it is."""
    fields = dict(old)
    options = cast(Options, fields.pop("_options"))
    seeding = {
        name: fields.pop(f"_{name}") for name in ("seeded_for", "seed_was_read", "epoch_was_named") if f"_{name}" in old
    }
    fields["_progress"] = {"state": fields.pop("_state"), "epochs": fields.pop("_epochs", {}), "seeding": seeding}
    fields |= options._asdict()
    fields.setdefault("train", options.shuffle and "_annotations" not in old)
    for name in ("annotations", "features", "backend", "manifest", "bucket"):
        if f"_{name}" in old:
            fields[name] = fields.pop(f"_{name}")
    if "_form" in old:
        fields |= _image_settings(cast(Output, fields.pop("_form")), fields.pop("_device"))
    if "_crop" in old:
        random, fields["crop_fraction"] = cast(tuple[tuple[object, ...] | None, float], fields.pop("_crop"))
        fields["scale"], fields["ratio"], fields["flip"] = random or (defaults.SCALE, defaults.RATIO, defaults.FLIP)
    if "_augmentation" in old:
        least, most = cast(tuple[float, float] | None, fields.pop("_limits")) or (0, math.inf)
        fields |= {"min_duration": least or None, "max_duration": None if most == math.inf else most}
        fields |= _speech_augmentation(**json.loads(str(fields.pop("_augmentation"))))
    return fields


def with_scan(old: dict[str, object]) -> dict[str, object]:
    """A `ClassificationLoader` held lists of its files, labels and classes, where it now holds a scan."""
    if "_files" not in old:
        return old
    fields: dict[str, Any] = dict(old)
    files, labels, classes, fingerprint = map(fields.pop, ["_files", "_labels", "_classes", "_fingerprint"])
    scanned = _native.Scanned.of_classified_files(files, labels.tolist(), classes, fingerprint)
    return fields | {"classified_images": ClassifiedImages(scanned)}


def _image_settings(output: Output, device: object) -> dict[str, object]:
    return {
        "size": output.size,
        "fill": tuple(output.fill),
        "mean": tuple(output.mean),
        "std": tuple(output.std),
        "dtype": {1: "uint8", 2: "float16", 4: "float32"}[output.item_size],
        "channels_last": output.channels_last,
        # Version 1 holds the GPU's number.
        "device": f"cuda:{device}" if isinstance(device, int) else device,
    }


def _speech_augmentation(speed: list[float] | None, masks: list[tuple[int, _Limits, _Limits]]) -> dict[str, object]:
    bands: dict[str, int] = {}
    cutouts: dict[str, int] = {}
    for number, rows, frames in masks:
        target, key = (cutouts, "masks") if rows and frames else (bands, "freq_masks" if rows else "time_masks")
        target[key] = number
        for axis, limits in (("freq", rows), ("time", frames)):
            if limits:
                target[f"min_{axis}"], target[f"max_{axis}"] = limits
    return {
        "speed_perturbation": speed and dict(zip(("min_rate", "max_rate", "discrete", "p"), speed, strict=True)),
        "spec_augment": bands or None,
        "cutout_augment": cutouts or None,
    }
