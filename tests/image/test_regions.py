"""Filling outlines and tracing masks, beside the twin and pycocotools."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from pycocotools import mask as coco

from stoker import _native, reference

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")

coordinates = st.floats(0, 45) | st.integers(0, 45).map(float) | st.integers(0, 90).map(lambda halves: halves / 2)
rings = st.lists(st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=9), min_size=1, max_size=3)
sides = st.integers(1, 40)


@settings(max_examples=150)
@given(rings, sides, sides)
def test_polygons_are_filled_as_by_pycocotools(rings, height, width):
    encoded = coco.merge(coco.frPyObjects([np.ravel(ring).tolist() for ring in rings], height, width))
    np.testing.assert_array_equal(_native.fill_rings(rings, False, height, width), coco.decode(encoded))


@given(rings, st.booleans(), sides, sides)
def test_filling_equals_the_reference(simd, rings, has_holes, height, width):
    expected = reference.regions.fill_rings(rings, has_holes, height, width)
    np.testing.assert_array_equal(_native.fill_rings(rings, has_holes, height, width), expected)


@settings(max_examples=80)
@given(sides, sides, st.sampled_from([0, 0.1, 0.5, 0.9, 1]), st.integers(0, 99))
def test_a_traced_mask_is_filled_to_the_same_pixels(height, width, share, seed):
    mask = np.random.default_rng(seed).random((height, width)) < share
    changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=False))
    traced = _native.trace_runs(height, width, np.diff([0, *changes, mask.size]).tolist())
    np.testing.assert_array_equal(_native.fill_rings(traced, True, height, width), mask)
    np.testing.assert_array_equal(reference.regions.fill_rings(traced, True, height, width), mask)
