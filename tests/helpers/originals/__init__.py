"""Calls of other libraries' transforms, and how far their compiled forms are from them."""

import random
import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import stats

import stoker
from support import noise, smooth

#: The mean and the 99th percentile of the difference in levels that each kind of transform may have.
EXACT, TABLE, FILTER, RESAMPLED, COLOUR, JPEG = (1e-4, 1e-3), (0.55, 1), (0.6, 2), (0.7, 5), (1.3, 6), (2, 12)
#: Taking the nearest pixel differs where a position is within a 256th of a pixel of a tie.
NEAREST = (0.3, 30)
MOST_DISTANCE, LEAST_SHARE, LEAST_P = 0.01, 0.99, 1e-4


class Case(NamedTuple):
    #: Python that makes the transform, in the names of `scope`.
    call: str
    scope: dict
    #: Gives the arguments and the keywords of a call, from an image.
    given: Callable
    #: None if it is random, and compared by distribution.
    tolerance: tuple | None

    def make(self):
        with warnings.catch_warnings(action="ignore"):
            return eval(self.call, self.scope)

    def __str__(self):
        return f"{self.call} on {self.given.__name__}"


@cache
def scene(height, width, seed=0):
    """Blobs with some grain, and a range that histograms have to stretch."""
    return (smooth(height, width, seed, grain=12) * 0.75 + noise(height, width, 3, seed=seed) * 0.06 + 20).astype(
        np.uint8
    )


def parts(result, name=""):
    """Each array of a result with its role, and a description of all its types."""
    if isinstance(result, dict):
        return [part for key in sorted(result) for part in parts(result[key], key)]
    if isinstance(result, tuple | list) and not all(
        np.isscalar(each) or isinstance(each, tuple | list) for each in result
    ):
        return [part for each in result for part in parts(each, name)]
    array = result.as_subclass(torch.Tensor).numpy() if isinstance(result, torch.Tensor) else np.asarray(result)
    roles = {"Mask": "mask", "BoundingBoxes": "coordinates", "KeyPoints": "coordinates"}
    keys = {
        "mask": "mask",
        "masks": "mask",
        "boxes": "coordinates",
        "bboxes": "coordinates",
        "keypoints": "coordinates",
    }
    role = (
        roles.get(type(result).__name__)
        or keys.get(name)
        or ("image" if name.startswith("image") or not name else "other")
    )
    kind = "PIL" if isinstance(result, Image.Image) else type(result).__name__
    if role == "image" and isinstance(result, torch.Tensor):
        array = np.moveaxis(array, 0, -1)
    return [(role, array, (name, kind, str(array.dtype), getattr(result, "canvas_size", None)))]


def call(transform, given, pixels):
    arguments, keywords = given(pixels.copy())
    return parts(transform(*arguments, **keywords))


def distance(case):
    """The worst mean and 99th percentile of the difference in levels, distance of coordinates, and share of a mask."""
    original = case.make()
    compiled, found = stoker.compile(case.make()), [(0, 0, 0, 0)]
    for pixels in (scene(96, 131), scene(150, 101, 1)):
        for (role, theirs, kind), (_, ours, our_kind) in zip(
            call(original, case.given, pixels), call(compiled, case.given, pixels), strict=True
        ):
            assert (our_kind, ours.shape) == (kind, theirs.shape)
            if role == "image":
                unit = 1 if theirs.dtype == np.uint8 else 200 / max(np.ptp(theirs), 0.1)
                apart = np.abs(ours - theirs.astype(float)) * unit
                found.append((apart.mean(), np.percentile(apart, 99), 0, 0))
            elif role == "coordinates":
                found.append((0, 0, np.abs(ours - theirs.astype(float)).max(initial=0), 0))
            elif role == "mask":
                assert set(np.unique(ours)) <= set(np.unique(theirs))
                found.append((0, 0, 0, np.mean(ours != theirs) if ours.size else 0))
            else:
                np.testing.assert_array_equal(ours, theirs)
    assert compiled.native, compiled.explain()
    mean, high, coordinates, differing = np.max(found, axis=0)
    return mean, high, coordinates, 1 - differing


def _features(result):
    found = []
    for role, array, _ in result:
        values = array.astype(float) if role != "other" else np.zeros(0)
        if role == "image":
            values = np.atleast_3d(values) * (1 if array.dtype == np.uint8 else 60)
            (height, width), half = values.shape[:2], [-(-side // 2) for side in values.shape[:2]]
            roughness = [np.abs(np.diff(values, axis=axis)).sum() / values.size for axis in (0, 1)]
            halves = [values[: half[0]].mean(), values[:, : half[1]].mean(), values[:4, :4].mean()]
            found += [
                height,
                width,
                values.mean(),
                values.std(),
                (values[..., 0] - values[..., -1]).mean(),
                *halves,
                *roughness,
            ]
        elif role == "coordinates":
            found += [len(values), values.sum() / 10, np.abs(np.diff(values)).sum() / 10]
        else:
            found += [len(array) if array.ndim else 0, values.sum() / 100]
    return found


def agreement(case):
    """The least p-value of Kolmogorov-Smirnov tests on statistics of the results.

    Among so many comparisons some are low by chance, so a low one is made again on more draws.
    """
    pixels = scene(48, 64)
    for count in (150, 900):
        drawn = []
        for seed, transform in enumerate((case.make(), compiled := stoker.compile(case.make())), count):
            for seed_of in (torch.manual_seed, random.seed, np.random.seed, getattr(transform, "set_random_seed", int)):
                seed_of(seed)
            features = [_features(call(transform, case.given, pixels)) for _ in range(count)]
            # The blur keeps rounding noise from telling equal discrete distributions apart.
            drawn.append(np.random.default_rng(seed).normal(features, 1.5))
        assert compiled.native, compiled.explain()
        if (least := stats.ks_2samp(*drawn, method="asymp").pvalue.min()) >= 2e-3:
            break
    return least


def check(case):
    if case.tolerance is None:
        assert agreement(case) >= LEAST_P
        return
    mean, high, coordinates, share = distance(case)
    assert mean <= case.tolerance[0]
    assert high <= case.tolerance[1]
    assert coordinates <= MOST_DISTANCE
    assert share >= LEAST_SHARE
