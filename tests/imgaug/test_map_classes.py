"""Heatmaps and segmentation maps: where they go beyond imgaug, and what they refuse."""

import pickle
import sys

import numpy as np
import pytest

from stoker.errors import ArgumentError, StokerWarning
from stoker.imgaug.augmentables.heatmaps import HeatmapsOnImage
from stoker.imgaug.augmentables.segmaps import SegmentationMapsOnImage
from support import noise

IMAGE = noise(8, 12, 3)
VALUES, IDS = (noise(4, 6) / 255).astype(np.float32), noise(4, 6).astype(np.int32) % 5
HEATMAP, SEGMAP = HeatmapsOnImage(VALUES, IMAGE.shape), SegmentationMapsOnImage(IDS, IMAGE.shape)
KINDS = [(HeatmapsOnImage, VALUES, "arr_0to1"), (SegmentationMapsOnImage, IDS, "arr")]


@pytest.mark.parametrize(("kind", "array", "attribute"), KINDS)
def test_a_copy_around_another_array_keeps_the_rest(kind, array, attribute):
    maps = type("Named", (kind,), {})(array, IMAGE.shape)
    maps.name, other = "left", array[:2, :, None].copy()
    made = maps._with_array(other, (5, 5))
    assert (type(made), made.name, made.shape, made.get_arr().shape) == (type(maps), "left", (5, 5), (2, 6))
    assert getattr(made, attribute) is other
    assert (maps.shape, getattr(maps, attribute).shape) == (IMAGE.shape, (4, 6, 1))


@pytest.mark.parametrize(("kind", "array", "attribute"), KINDS)
def test_results_share_nothing(kind, array, attribute):
    maps = kind(array, IMAGE.shape)
    copies = [maps.deepcopy(), maps.pad(), maps.resize(1.0), pickle.loads(pickle.dumps(maps))]
    for result in [maps.get_arr(), *(getattr(one, attribute) for one in copies)]:
        assert np.array_equal(result.squeeze(), array)
        assert not np.shares_memory(result, array)
    assert not np.shares_memory(maps.draw_on_image(IMAGE, alpha=0)[0], IMAGE)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_large_ids_survive(dtype):
    ids = np.array([[2**24 + 1, 2**31 - 1]], dtype)
    result = SegmentationMapsOnImage(ids, (1, 2)).resize((1, 4)).pad(left=1, cval=2**24 + 3).deepcopy().get_arr()
    assert (result.dtype, result.tolist()) == (dtype, [[2**24 + 3] + [2**24 + 1] * 2 + [2**31 - 1] * 2])


def test_every_id_can_be_drawn():
    colours = SegmentationMapsOnImage.DEFAULT_SEGMENT_COLORS
    drawn = SegmentationMapsOnImage(np.array([[-7, 0, 41, 42, 41 * 10**6 + 2]]), (1, 5)).draw()[0]
    assert list(map(tuple, drawn[0])) == [(0, 0, 0), colours[0], colours[41], colours[1], colours[2]]


def test_the_last_value_of_a_heatmap_is_checked_too():
    values = np.zeros((20, 20))
    values[-1, -1] = 3
    with pytest.warns(StokerWarning, match="0 to 3, are clipped"):
        heatmap = HeatmapsOnImage(values, (20, 20), -2, np.float64(2))
    assert (heatmap.arr_0to1.dtype, heatmap.get_arr().max(), values.max()) == (np.float32, 2, 3)


def test_jet_needs_no_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    row = HeatmapsOnImage(np.array([[0, 1]], np.float32), (1, 2))
    assert row.draw()[0].tolist() == [[[0, 0, 127], [127, 0, 0]]]
    with pytest.raises(ArgumentError, match="pip install matplotlib"):
        row.draw(cmap="viridis")


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (HeatmapsOnImage, (IDS, (4, 6)), "floats, not int32"),
        (HeatmapsOnImage, (VALUES[:0], (4, 6)), "at least one row"),
        (HeatmapsOnImage, (VALUES, (4,)), "shape"),
        (HeatmapsOnImage, (VALUES, (4, 6), 1, 1), "low to high"),
        (HeatmapsOnImage.change_normalization, (VALUES, 1, (0, 1)), "source"),
        (HEATMAP.draw_on_image, (IMAGE[:, :, 0],), r"\(8, 12\)"),
        (HEATMAP.draw_on_image, (IMAGE, 1.5), "alpha"),
        (HEATMAP.draw_on_image, (IMAGE, 1, "jet", "both"), "'both'"),
        (SegmentationMapsOnImage, (IDS[0], (4, 6)), r"\(6,\)"),
        (SegmentationMapsOnImage, (np.array([[2**31]]), (4, 6)), "fit int32"),
        (SEGMAP.resize, (2.0, "linear"), "'linear'"),
        (SEGMAP.draw, (None, [(0, 0, 0)] * 4), "id 4, but there are only 4"),
        (SEGMAP.draw, (None, ["red"]), "'red'"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        function(*arguments)
