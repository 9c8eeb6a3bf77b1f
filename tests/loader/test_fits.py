"""The ways in which images of any size come to fill a batch."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug.augmenters as iaa
import strategies as make
from stoker import reference
from stoker.errors import ArgumentError
from stoker.loader import map_back
from support import encode, small_loader, smooth, write_voc

SHAPES = [(40, 56), (57, 31), (1, 9), (9, 1), (150, 200)]
BOX = (0, 0, 1, 1)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    images = [smooth(*shape, seed=seed) for seed, shape in enumerate(SHAPES)]
    folder = write_voc(tmp_path_factory.mktemp("pictures"), [(encode(image), [BOX]) for image in images])
    return stoker.scan(folder), images


def load(annotations, **options):
    (batch,) = stoker.DetectionLoader(annotations, batch_size=len(annotations), seed=0, **options)
    return batch


@given(
    st.sampled_from(["top-left", "stretch", "pad"]),
    st.tuples(make.sides, make.sides),
    st.sampled_from(["float32", "float16"]),
    st.booleans(),
)
def test_every_fit_equals_the_reference(pictures, simd, fit, size, dtype, channels_last):
    (annotations, images), options = pictures, {"mean": 0.5, "std": 0.25}
    batch = load(
        annotations, fit=fit, size=None if fit == "pad" else size, dtype=dtype, channels_last=channels_last, **options
    )
    found = batch["images"].transpose(0, 3, 1, 2) if channels_last else batch["images"]
    for place, image in enumerate(images):
        canvas = (150, 200) if fit == "pad" else size
        _, _, height, width = reference.placement(image.shape[:2], canvas, fit)
        expected = reference.render({"steps": []}, image, canvas, fit=fit, **options)
        np.testing.assert_allclose(found[place], expected, atol=2.1 / 255 / 0.25)
        np.testing.assert_allclose(map_back(batch["boxes"][place], batch["transforms"][place]), [BOX], atol=1e-4)
        if fit != "stretch":
            mask = batch["pixel_mask"][place]
            assert (mask.dtype, mask.sum(), mask[:height, :width].all()) == (bool, height * width, True)
            assert batch["fitted_sizes"][place].tolist() == [height, width]
            assert not found[place][:, ~mask].any()


def test_pad_keeps_the_size_that_the_steps_give(pictures):
    annotations, images = pictures
    batch = load(annotations, fit="pad", size_multiple=32, augment=iaa.Rot90(1, keep_size=False), dtype="uint8")
    assert batch["images"].shape == (5, 3, 224, 160)
    for found, image in zip(batch["images"], images, strict=True):
        turned = np.rot90(image, -1).transpose(2, 0, 1)
        np.testing.assert_array_equal(found[:, : turned.shape[1], : turned.shape[2]], turned)
        assert found.sum() == turned.sum()


def test_a_mosaic_s_mask_is_true_on_its_tiles(pictures):
    options = {"size": 64, "mosaic": 1, "mean": 0, "std": 1, "augment": iaa.Add(255)}
    batch = load(pictures[0], fit="top-left", **options | {"mean": 0.5})
    assert 0 < batch["pixel_mask"].mean() < 1
    np.testing.assert_allclose(batch["images"][:, 1], 0.5 * batch["pixel_mask"], atol=1e-6)


def test_each_step_has_one_size_on_all_ranks_and_after_a_resume(annotations):
    def loader(**options):
        return small_loader(annotations, size=[8, (12, 20), 16], batch_size=1, **options)

    def sizes(batches):
        return [batch["images"].shape[2:] for batch in batches]

    first, second = loader(rank=0, world_size=2), loader(rank=1, world_size=2, threads=1)
    whole = sizes(first)
    assert whole == sizes(second) != sizes(first)
    assert set(whole) == {(8, 8), (12, 20), (16, 16)}

    stopped, resumed = loader(rank=0, world_size=2), loader(rank=1, world_size=2)
    before = sizes(batch for _, batch in zip(range(5), stopped, strict=False))
    resumed.load_state_dict(stopped.state_dict())
    assert before + sizes(resumed) == whole


def test_two_numbers_are_one_size_also_in_a_list(annotations):
    assert small_loader(annotations, size=[8, 12]).size == (8, 12)
    assert small_loader(annotations, size=range(8, 17, 4)).size == [(8, 8), (12, 12), (16, 16)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "centre"}, "fit must be one of letterbox, top-left, stretch, pad, not"),
        ({"fit": "pad"}, "leave size out"),
        ({"size": None}, "give the output's size"),
        ({"size": []}, "empty list"),
        ({"size": [8, 0, 8]}, "each of size"),
        ({"size_multiple": 32}, "would do nothing"),
        ({"fit": "top-left", "fill": 114}, "leave fill out"),
        ({"fit": "pad", "size": None, "mosaic": 0.5}, "need a size"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(annotations, options, message):
    with pytest.raises(ArgumentError, match=message):
        small_loader(annotations, **options)
