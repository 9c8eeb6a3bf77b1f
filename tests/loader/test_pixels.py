"""What the detection loader's one folded pass draws, and where it puts the boxes."""

import json

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug.augmenters as iaa
import strategies as make
from stoker import _native, reference
from stoker.cli.kinds.detection import standard_augmenter
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD
from support import encode, noise, small_loader, small_voc, smooth, write_voc

BOXES = [(2, 3, 30, 20), (-5, 10, 4, 400)]
SHAPES = [(40, 56), (57, 31), (1, 9), (9, 1), (2, 2), (150, 200)]
FOLDABLE = st.one_of(
    make.affines(),
    make.tones,
    make.flips,
    make.hue_shifts,
    make.seeded(iaa.Crop, percent=(0, 0.2), keep_size=st.booleans()),
    make.seeded(iaa.Pad, px=(0, 9), pad_cval=(0, 255), keep_size=False),
    make.seeded(iaa.Resize, (1.0, 1.5)),
)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    images = [smooth(*shape, seed=seed) for seed, shape in enumerate(SHAPES)]
    folder = write_voc(tmp_path_factory.mktemp("pictures"), [(encode(image), BOXES) for image in images])
    return stoker.detection.scan(folder), images


def load(annotations, augment=None, size=(96, 96), **options):
    """The whole data set as one batch, in grey levels."""
    options = {"mean": 0, "std": 1 / 255, "seed": 0} | options
    (batch,) = stoker.DetectionLoader(annotations, batch_size=len(annotations), size=size, augment=augment, **options)
    return batch


def plan_of(augmenter, index, image, seed=0):
    return json.loads(
        augmenter.to_program().native.plan([(0, _native.derive_seed(seed, 0), index)], image.shape, image.dtype)
    )


@given(st.lists(FOLDABLE, max_size=4).map(iaa.Sequential), st.tuples(make.sides, make.sides), make.seeds)
def test_the_folded_pass_equals_the_reference(pictures, simd, augmenter, size, seed):
    annotations, images = pictures
    batch = load(annotations, augmenter, size, seed=seed, fill=(9, 114, 200))
    for index, image in enumerate(images):
        plan = plan_of(augmenter, index, image, seed)
        expected = reference.render(plan, image, size, 0, 1 / 255, (9, 114, 200))
        # Rounding a position to 1/128 of a pixel moves a full-contrast edge by one level on each axis.
        frames = sum(step["primitive"] in ("warp", "pad") for step in plan["steps"])
        np.testing.assert_allclose(batch["images"][index], expected, atol=2.01 * (1 + frames))


@given(st.lists(make.anything, max_size=3).map(iaa.Sequential), make.seeds)
def test_boxes_equal_the_reference(pictures, augmenter, seed):
    annotations, images = pictures
    batch = load(annotations, augmenter, (50, 70), seed=seed)
    for index, image in enumerate(images):
        plan = plan_of(augmenter, index, image, seed)
        picture = plan["steps"][-1]["output"] if plan["steps"] else plan["input"]
        top, left, height, width = reference.placement((picture["height"], picture["width"]), (50, 70))
        scale = [width / picture["width"], height / picture["height"]] * 2
        expected = (reference.move_boxes(plan, BOXES, clip=True) * scale + [left, top] * 2).astype(np.float32)
        kept = (expected[:, 2:] > expected[:, :2]).all(axis=1)
        np.testing.assert_allclose(batch["boxes"][index], expected[kept], atol=1e-3)
        assert batch["labels"][index].tolist() == np.flatnonzero(kept).tolist()


@given(st.lists(make.affines() | make.seeded(iaa.Resize, (0.2, 1.5)), max_size=2), make.seeds)
def test_steps_that_do_not_fold_equal_the_reference(pictures, simd, steps, seed):
    """The last step stops the folding, and leaves an image that needs no letterbox."""
    (annotations, images), augmenter = pictures, iaa.Sequential([*steps, iaa.Resize(50, "nearest")])
    batch = load(annotations, augmenter, 50, seed=seed, dtype="uint8", channels_last=True)
    for index, image in enumerate(images):
        expected = reference.run_antialiased(plan_of(augmenter, index, image, seed), image)
        assert np.abs(batch["images"][index] - expected.astype(int)).mean() < 0.05


@pytest.mark.parametrize(
    "steps",
    [
        standard_augmenter(),
        [iaa.Affine(translate_px=60, cval=200), iaa.Affine(translate_px=-60, cval=30), iaa.Multiply(0.5)],
        [iaa.Add(40), iaa.Affine(scale=1.6), iaa.Affine(scale=0.5, rotate=30, cval=255)],
        [iaa.Crop(px=30), iaa.Affine(rotate=20, mode="edge"), iaa.AddToHueAndSaturation(60)],
        [iaa.Affine(rotate=20), iaa.Affine(scale=0.6, mode="edge")],
        [iaa.Affine(scale=0.6, mode="reflect"), iaa.Fliplr(), iaa.Pad(px=20, pad_cval=99)],
        [iaa.Pad(px=30, pad_mode="mean"), iaa.Flipud(), iaa.GaussianBlur(4), iaa.GammaContrast(2)],
        [iaa.Resize(12, "nearest"), iaa.Resize(200, "nearest")],
        [iaa.Resize(0.1, "area")],
    ],
)
@pytest.mark.parametrize("size", [(120, 120), (300, 260)])
def test_folding_keeps_the_meaning_of_the_steps(pictures, steps, size):
    annotations, images = pictures
    augmenter = iaa.Sequential(steps)
    one_by_one = reference.run_antialiased(plan_of(augmenter, 5, images[5]), images[5])
    difference = np.abs(
        load(annotations, augmenter, size)["images"][5] - reference.letterbox(one_by_one, size, 0, 1 / 255)
    )
    assert difference.mean() < 1.2
    assert np.percentile(difference, 95) <= 5


def test_what_was_cropped_does_not_bleed_back_in(tmp_path):
    image = np.full((40, 40, 3), 255, np.uint8)
    image[10:30, 10:30] = 0
    annotations = stoker.detection.scan(write_voc(tmp_path, [(encode(image), BOXES)]))
    for steps in ([iaa.Crop(px=10)], [iaa.Crop(px=10, keep_size=False), iaa.Affine(rotate=30, scale=0.7)]):
        assert not load(annotations, iaa.Sequential(steps))["images"].any()


def test_the_default_normalisation_is_imagenets(pictures):
    annotations, images = pictures
    batch = next(iter(stoker.DetectionLoader(annotations, batch_size=1, size=(40, 56))))
    expected = (images[0] / 255 - IMAGENET_MEAN) / IMAGENET_STD
    np.testing.assert_allclose(batch["images"][0], expected.transpose(2, 0, 1), atol=1e-5)


def bright_extent(planes):
    rows, columns = (np.flatnonzero((planes[0] > 127).any(axis)) for axis in (1, 0))
    return [columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]


def card(height, width, box):
    image = np.zeros((height, width, 3), np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = 255
    return image


@pytest.mark.parametrize("scale", [1, 3, 6, 13])
def test_boxes_sit_on_their_objects(tmp_path, scale):
    """At the larger scales the JPEG is decoded at a half, a quarter and an eighth."""
    box = [side * scale for side in (60, 40, 110, 85)]
    data = encode(card(120 * scale + 1, 160 * scale + 3, box), "JPEG")
    annotations = stoker.detection.scan(write_voc(tmp_path, [(data, [box])] * 12, ".jpg"))
    augmenter = iaa.Sequential([iaa.Flipud(0.5), iaa.Crop(), iaa.Pad(), standard_augmenter()])
    batch = load(annotations, augmenter, (160, 160))
    for planes, boxes in zip(batch["images"], batch["boxes"], strict=True):
        np.testing.assert_allclose(boxes[0], bright_extent(planes), atol=1.2)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_reduced_decode_lies_where_the_full_one_does(tmp_path, orientation):
    data = encode(card(401, 601, (100, 80, 300, 200)), "JPEG", orientation)
    annotations = stoker.detection.scan(write_voc(tmp_path, [(data, BOXES)], ".jpg"))
    reduced = load(annotations, size=(70, 70))["images"][0, 0]
    upright = stoker.read_image(data)[..., 0]
    top, left, height, width = reference.placement(upright.shape, (70, 70))

    def centre(mass):
        return np.array([np.average(axis + 0.5, weights=mass) for axis in np.indices(mass.shape)])

    expected = centre(upright) * (height, width) / upright.shape + (top, left)
    np.testing.assert_allclose(centre(reduced), expected, atol=0.1)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_the_stated_size_tells_which_pixels_the_boxes_are_on(tmp_path, orientation):
    box = (8, 16, 40, 32)
    data = encode(card(48, 96, box), "JPEG", orientation)
    upright = bright_extent(stoker.read_image(data).transpose(2, 0, 1))
    samples = [(data, [box], (96, 48)), (data, [upright], (48, 96)), (data, [upright])]
    batch = load(stoker.detection.scan(write_voc(tmp_path, samples, ".jpg")))
    for planes, boxes in zip(batch["images"], batch["boxes"], strict=True):
        assert boxes[0].tolist() == bright_extent(planes)


def test_real_photographs_through_the_benchmark_pipeline(real_data):
    annotations, augmenter = stoker.detection.scan(real_data / "voc100"), standard_augmenter()
    one, two = (load(annotations, augmenter, (320, 320), threads=threads)["images"] for threads in (1, 2))
    np.testing.assert_array_equal(one, two)
    for index in range(0, 100, 20):
        image = stoker.read_image(annotations[index]["filename"])
        one_by_one = reference.run_plan(plan_of(augmenter, index, image), image)
        assert np.abs(one[index] - reference.letterbox(one_by_one, (320, 320), 0, 1 / 255)).mean() < 3


@pytest.mark.parametrize("interpolation", ["area", "linear", "cubic"])
def test_a_shrinking_resize_averages_areas(tmp_path, interpolation):
    data, resize = encode(smooth(300, 400, grain=2), "JPEG"), iaa.Resize(64, "area")
    annotations = stoker.detection.scan(write_voc(tmp_path, [(data, BOXES)], ".jpg"))
    batch = load(annotations, iaa.Resize(64, interpolation), 64)
    np.testing.assert_allclose(batch["images"][0], resize(image=stoker.read_image(data)).transpose(2, 0, 1), atol=1e-3)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", np.float16, "float32"])
def test_every_form_of_output_holds_the_same_picture(simd, tmp_path, dtype, channels_last):
    annotations = stoker.detection.scan(small_voc(tmp_path, 4))
    forms = ({}, {"dtype": dtype, "channels_last": channels_last})
    floats, images = (next(iter(small_loader(annotations, size=(19, 27), **form)))["images"] for form in forms)
    if dtype == "uint8":
        mean, std = np.array([IMAGENET_MEAN, IMAGENET_STD])[..., None, None]
        floats = ((floats * std + mean) * 255).round()
    assert images.dtype == dtype
    assert np.array_equal(images, (floats.transpose(0, 2, 3, 1) if channels_last else floats).astype(dtype))


@pytest.mark.parametrize("augmenter", [iaa.AveragePooling(4), iaa.MaxPooling(2), iaa.Resize(3.0, interpolation="area")])
def test_blocks_stay_blocks(tmp_path, augmenter):
    expected = augmenter(image=(image := noise(32, 32, 3)))
    options = {"size": len(expected), "dtype": "uint8", "channels_last": True, "augment": augmenter}
    (batch,) = stoker.DetectionLoader(write_voc(tmp_path, [(encode(image), BOXES[:1])]), batch_size=1, **options)
    np.testing.assert_array_equal(batch["images"][0], expected)
