"""imgaug's helpers for testing augmenters, which the tests of users' own augmenters import."""

import copy
import pickle
import random
import warnings
from collections.abc import Callable
from tempfile import TemporaryDirectory as TemporaryDirectory
from typing import Any
from unittest import TestCase, mock

import numpy as np

from stoker.imgaug.augmentables import KeypointsOnImage, Polygon
from stoker.imgaug.augmentables._on_image import OnImage
from stoker.imgaug.augmenters.meta import Augmenter
from stoker.imgaug.basics.deprecation import DeprecationWarning, Result
from stoker.imgaug.basics.predicates import do_assert
from stoker.imgaug.basics.types import Array
from stoker.imgaug.random import seed as seed_augmenters

Labels = OnImage[Any] | list[OnImage[Any]]
Keypoints = KeypointsOnImage | list[KeypointsOnImage]


class ArgCopyingMagicMock(mock.MagicMock):
    """Records copies of its arguments, which later changes in place do not reach."""

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return super().__call__(*copy.deepcopy(args), **copy.deepcopy(kwargs))


def reseed(seed: int = 0) -> None:
    """Seeds the global sources of the augmenters, of NumPy and of Python."""
    seed_augmenters(seed)
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)


def create_random_images(size: tuple[int, ...]) -> Array:
    return np.random.randint(0, 255, size, np.uint8)  # noqa: NPY002


def create_random_keypoints(size_images: tuple[int, ...], nb_keypoints_per_img: int) -> list[KeypointsOnImage]:
    """Whole pixels on each image of a batch whose shape is `size_images`."""
    count, height, width = size_images[:3]
    points = np.random.randint(0, (width - 1, height - 1), (count, nb_keypoints_per_img, 2))  # noqa: NPY002
    return [KeypointsOnImage.from_xy_array(xy, size_images[1:]) for xy in points]


def array_equal_lists(list1: list[Array], list2: list[Array]) -> bool:
    do_assert(isinstance(list1, list) and isinstance(list2, list), "array_equal_lists takes two lists")
    return len(list1) == len(list2) and all(map(np.array_equal, list1, list2))


def keypoints_equal(kpsois1: Keypoints, kpsois2: Keypoints, eps: float = 0.001) -> bool:
    first, second = _each(kpsois1), _each(kpsois2)
    return list(map(len, first)) == list(map(len, second)) and all(
        np.allclose(one.to_xy_array(), other.to_xy_array(), rtol=0, atol=eps)
        for one, other in zip(first, second, strict=True)
    )


def assert_cbaois_equal(observed: Labels, expected: Labels, max_distance: float = 1e-4) -> None:
    """The labels must agree in class, shape and coordinates, and a polygon must be valid if the expected one is."""
    message = f"{observed} is not {expected}"
    do_assert(type(observed) is type(expected) and len(observed) == len(expected), message)
    if isinstance(observed, list) or isinstance(expected, list):
        for one, other in zip(observed, expected, strict=True):
            assert_cbaois_equal(one, other, max_distance)
        return
    do_assert(observed.shape == expected.shape, message)
    for item, wanted in zip(observed, expected, strict=True):
        do_assert(item.coords_almost_equals(wanted, max_distance=max_distance), message)
        do_assert(not isinstance(wanted, Polygon) or item.is_valid or not wanted.is_valid, f"{item} is not valid")


def runtest_pickleable_uint8_img(
    augmenter: Augmenter, shape: tuple[int, ...] = (15, 15, 3), iterations: int = 3
) -> None:
    """An unpickled copy must give the augmenter's own results."""
    image, twin = np.resize(np.arange(256, dtype=np.uint8), shape), pickle.loads(pickle.dumps(augmenter))
    for _ in range(iterations):
        do_assert(np.array_equal(augmenter(image=image), twin(image=image)), "the unpickled copy gives another image")


def wrap_shift_deprecation(func: Callable[[], Result], *args: object, **kwargs: object) -> Result:
    """Calls `func`, which must warn if `kwargs` has one of the deprecated arguments of `shift`."""
    if not kwargs.keys() & {"top", "right", "bottom", "left"}:
        return func()
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = func()
    do_assert(any(warning.category is DeprecationWarning for warning in caught), "shift() did not warn")
    return result


def assertWarns(testcase: TestCase, expected_warning: type[Warning], *args: Any, **kwargs: Any) -> Any:
    return testcase.assertWarns(expected_warning, *args, **kwargs)


def _each(labels: Keypoints) -> list[KeypointsOnImage]:
    return [labels] if isinstance(labels, KeypointsOnImage) else labels
