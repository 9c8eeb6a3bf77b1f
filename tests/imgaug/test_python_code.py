"""Hooks, Lambda, and the augmenters and parameters that users write."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
import stoker.imgaug.parameters as iap
import strategies as make
from support import noise, small_voc

IMAGES = noise(6, 10, 20, 3)
POINTS = [ia.KeypointsOnImage([ia.Keypoint(3, 4)], (10, 20, 3))] * 6


class Roll(iaa.Augmenter):
    """Written in the older way."""

    def _augment_images(self, images, random_state, parents, hooks):
        for image, shift in zip(images, random_state.integers(0, 9, len(images)), strict=True):
            image[...] = np.roll(image, shift, axis=1)
        return images

    def _augment_keypoints(self, keypoints_on_images, random_state, parents, hooks):
        shifts = random_state.integers(0, 9, len(keypoints_on_images))
        return [points.shift(x=shift) for points, shift in zip(keypoints_on_images, shifts, strict=True)]


class Counting(iap.StochasticParameter):
    calls = 0

    def _draw_samples(self, size, random_state):
        self.calls += 1
        return np.arange(np.prod(size)).reshape(size) + random_state.integers(0, 100)


def trees(leaves):
    def parents(children):
        several = st.lists(children, max_size=3)
        return (
            st.builds(iaa.Sequential, several, st.booleans())
            | st.builds(iaa.SomeOf, st.just((0, 3)), several, st.booleans())
            | st.builds(iaa.Sometimes, st.just(0.5), several, st.none() | several)
        )

    return st.recursive(leaves, parents, max_leaves=6)


unseeded = st.sampled_from([iaa.Affine, iaa.Add, iaa.Crop, iaa.Dropout]).map(lambda kind: kind())
with_own_parameter = st.builds(lambda: iaa.Affine(rotate=Counting()))


@given(trees(unseeded | with_own_parameter | make.dropouts), make.seeds)
def test_hooks_change_no_draw(tree, seed):
    plain = iaa.Sequential([tree], seed=seed)
    hooked = plain.deepcopy()
    for _ in range(2):
        images, points = plain(images=IMAGES, keypoints=POINTS)
        other_images, other_points = hooked(images=IMAGES, keypoints=POINTS, hooks=ia.HooksImages())
        np.testing.assert_array_equal(images, other_images, strict=True)
        assert repr(points) == repr(other_points)


@given(trees(st.builds(Roll) | st.builds(iaa.Fliplr, st.just(0.5)) | st.builds(iaa.Add)))
def test_separate_calls_of_a_deterministic_copy_agree(tree):
    frozen = tree.to_deterministic()
    images, points = frozen(images=IMAGES, keypoints=POINTS)
    np.testing.assert_array_equal(frozen.augment_images(IMAGES), images)
    assert repr(frozen.augment_keypoints(POINTS)) == repr(points)


def unchanged(images, *_):
    return images


GEOMETRY = {"rotate": (-20, 20), "translate_px": (-3, 3)}
FILTERS = ["nearest", "linear", "cubic", "NO_RESIZE"]
WRAPPERS = {
    "channels": lambda inner: iaa.WithChannels([0, 2], inner),
    "one channel": lambda inner: iaa.WithChannels(1, inner),
    "colour space": lambda inner: iaa.WithColorspace("Lab", children=inner),
    "brightness": iaa.WithBrightnessChannels,
    "hue": iaa.WithHueAndSaturation,
    "size": lambda inner: iaa.KeepSizeByResize([iaa.Crop(keep_size=False), inner], FILTERS, FILTERS, FILTERS),
    "polar": iaa.WithPolarWarping,
    "factor": lambda inner: iaa.BlendAlpha((0, 1), inner, iaa.Fliplr(1), per_channel=0.5),
    "noise": lambda inner: iaa.BlendAlphaSimplexNoise(inner),
    "hues": lambda inner: iaa.BlendAlphaSomeColors(None, inner),
    "nested": lambda inner: iaa.Sometimes(0.5, iaa.BlendAlphaCheckerboard(2, 3, iaa.WithBrightnessChannels(inner))),
}


@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.parametrize("seed", range(3))
def test_a_python_step_in_a_wrapper_changes_no_result(name, seed):
    shape, ring = IMAGES.shape[1:], [(2, 2), (15, 3), (9, 8)]
    given = {
        "images": list(IMAGES),
        "heatmaps": [ia.HeatmapsOnImage(np.float32(image[::2, ::2, :1] / 255), shape) for image in IMAGES],
        "segmentation_maps": [ia.SegmentationMapsOnImage(np.int32(image[..., :1]), shape) for image in IMAGES],
        "keypoints": [ia.KeypointsOnImage.from_xy_array(np.float32(ring), shape)] * 6,
        "bounding_boxes": [ia.BoundingBoxesOnImage([ia.BoundingBox(2, 1, 9, 8, "cat")], shape)] * 6,
        "line_strings": [ia.LineStringsOnImage([ia.LineString(ring, "road")], shape)] * 6,
    }
    native, stepped = (
        iaa.Sequential([WRAPPERS[name](iaa.Sequential([iaa.Affine(**GEOMETRY), last]))], seed=seed)(**given)
        for last in (iaa.Identity(), iaa.Lambda(unchanged))
    )
    np.testing.assert_equal(list(stepped[0]), list(native[0]))
    for column in (1, 2):
        for ours, expected in zip(stepped[column], native[column], strict=True):
            assert ours.shape == expected.shape
            np.testing.assert_array_equal(ours.get_arr(), expected.get_arr(), strict=True)
    for column in (3, 4, 5):
        for ours, expected in zip(stepped[column], native[column], strict=True):
            assert ours.shape == expected.shape
            np.testing.assert_allclose(ours.to_xy_array(), expected.to_xy_array(), atol=1e-3)
    assert (stepped[4][0][0].label, stepped[5][0][0].label) == ("cat", "road")


def test_a_wrapper_keeps_the_labels_that_its_child_made():
    def relabel(column, *_):
        return [boxes.deepcopy([ia.BoundingBox(0, 0, 5, 5, "a"), ia.BoundingBox(1, 1, 2, 2, "b")]) for boxes in column]

    children = [iaa.Resize({"height": 5, "width": 10}), iaa.Lambda(func_bounding_boxes=relabel)]
    given = ia.BoundingBoxesOnImage([ia.BoundingBox(2, 1, 9, 8, "cat")], IMAGES.shape[1:])
    _, boxes = iaa.KeepSizeByResize(children)(image=IMAGES[0], bounding_boxes=given)
    assert [(box.label, box.x2) for box in boxes] == [("a", 10), ("b", 4)]


def test_a_wrapper_asks_a_users_parameter_once():
    class Alternating(iap.StochasticParameter):
        spaces = itertools.cycle(["HSV", "Lab"])

        def _draw_samples(self, size, random_state):
            return np.full(size, next(self.spaces))

    stepped = iaa.WithBrightnessChannels(iaa.Lambda(unchanged), Alternating())(images=IMAGES)
    np.testing.assert_array_equal(stepped, iaa.WithBrightnessChannels(None, "HSV")(images=IMAGES))


class Masks(iaa.IBatchwiseMaskGenerator):
    def __init__(self, *masks):
        self.masks = masks

    def draw_masks(self, batch, random_state=None):
        return self.masks


def test_a_users_masks_blend_pixels_and_choose_for_keypoints():
    left = np.repeat([[1.0] * 10 + [0.0] * 10], 10, axis=0)
    blend = iaa.BlendAlphaMask(Masks(left), iaa.Flipud(1))
    image, points = blend(image=IMAGES[0], keypoints=[(3, 4), (15, 4)])
    np.testing.assert_array_equal(image, np.hstack([IMAGES[0][::-1, :10], IMAGES[0][:, 10:]]))
    assert points == [(3, 6), (15, 4)]


def test_a_hook_keeps_colour_changes_from_masks():
    sequence = iaa.Sequential(
        [iaa.Sometimes(0.7, iaa.Add(9)), iaa.Affine(order=0), iaa.Multiply(name="m")]
    ).to_deterministic()
    seen = []

    def activator(images, augmenter, parents, default):
        seen.append((type(augmenter).__name__, len(parents)))
        return default and type(augmenter).__name__ != "Add" and augmenter.name != "m"

    masks = sequence.augment_images(IMAGES, hooks=ia.HooksImages(activator=activator))
    np.testing.assert_array_equal(masks, sequence[1](images=IMAGES))
    assert {("Sequential", 0), ("Sometimes", 1), ("Affine", 1), ("Multiply", 1)} <= set(seen)


def test_the_other_hooks():
    sequence = iaa.Sequential([iaa.Add(1)])
    assert sequence(image=np.zeros((1, 1), "u1"), hooks=ia.HooksImages(propagator=lambda *_: False)) == 0
    hooks = ia.HooksImages(preprocessor=lambda x, *_: [x[0] * 2], postprocessor=lambda x, *_: [x[0] + 10])
    assert sequence(image=np.ones((1, 1), "u1"), hooks=hooks) == 25
    with pytest.raises(TypeError, match="must return the images"):
        sequence(image=IMAGES[0], hooks=ia.HooksImages(preprocessor=lambda *_: None))


def test_the_older_protocol_gives_every_column_the_same_draws():
    images = np.zeros((6, 10, 20), np.uint8)
    images[:, 4, 3] = 1
    moved, points = Roll(seed=0)(images=images, keypoints=POINTS)
    assert moved[:, 4].argmax(axis=1).tolist() == [each[0].x for each in points]
    assert len({each[0].x for each in points}) > 1
    assert (images[:, 4, 3].all(), POINTS[0][0].x, moved.shape) == (True, 3, images.shape)


def test_a_parents_seed_covers_python_code():
    def noisy(images, random_state, parents, hooks):
        return iaa.Add()(images=images + random_state.integers(0, 9, dtype="uint8"))

    first, second = (iaa.Sequential([iaa.Lambda(noisy), Roll()], seed=3) for _ in range(2))
    results = first(images=IMAGES)
    np.testing.assert_array_equal(results, second(images=IMAGES))
    assert not np.array_equal(results, first(images=IMAGES))


def test_a_subclass_that_calls_super():
    class Twice(iaa.Sequential):
        def _augment_batch_(self, batch, random_state, parents, hooks):
            batch = super()._augment_batch_(batch, random_state, parents, hooks)
            return super()._augment_batch_(batch, random_state, parents, hooks)

    class Louder(iaa.Add):
        def augment_batch_(self, batch, parents=None, hooks=None):
            self.value = iap.Deterministic(self.value.value + 1)
            return super().augment_batch_(batch, parents, hooks)

    assert iaa.Sequential([Twice([iaa.Add(10), Louder(0)])])(image=np.zeros((1, 1), "u1")) == 23


@pytest.mark.parametrize(
    ("kind", "arguments", "edit", "fixed"),
    [
        (iaa.Affine, {"rotate": (-9, 9)}, lambda s: s.rotate.fill(30), {"rotate": 30}),
        (iaa.Resize, {"size": (5, 9)}, lambda s: s[0].fill(7), {"size": 7}),
        (iaa.Pad, {"px": 1}, lambda s: [setattr(each, "pad_top", 3) for each in s], {"px": (3, 1, 1, 1)}),
        (iaa.PiecewiseAffine, {}, lambda s: [each.fill(0) for each in s.jitter], {"scale": 0}),
        (iaa.AddToHueAndSaturation, {"value": -77}, lambda s: s[1].fill(5), {"value_hue": -77, "value_saturation": 5}),
    ],
)
def test_a_subclass_that_edits_its_samples(kind, arguments, edit, fixed):
    class Edited(kind):
        def _draw_samples(self, *arguments):
            samples = super()._draw_samples(*arguments)
            edit(samples)
            return samples

    ours, expected = (each(images=IMAGES, keypoints=POINTS) for each in (Edited(**arguments), kind(**fixed)))
    np.testing.assert_array_equal(ours[0], expected[0])
    assert repr(ours[1]) == repr(expected[1])


def test_a_users_parameter_is_asked_once_for_a_batch():
    counting = Counting()
    levels = iaa.Add(counting * 2)(images=np.zeros((5, 1, 1, 1), np.uint8)).ravel()
    assert (np.diff(levels).tolist(), counting.calls) == ([2] * 4, 1)
    assert np.diff(iap.Clip(counting, 0).draw_samples(3)).tolist() == [1, 1]
    assert iaa.Add(iap.DeterministicList([1, 5]))(images=np.zeros((3, 1, 1, 1), "u1")).ravel().tolist() == [1, 5, 1]


def test_a_subclass_of_a_parameter():
    class Even(iap.DiscreteUniform):
        def _draw_samples(self, size, random_state):
            return super()._draw_samples(size, random_state) * 2

    assert set(iaa.Add(Even(1, 2), seed=0)(images=np.zeros((30, 1, 1, 1), "u1")).ravel()) == {2, 4}


class Oops(Exception):
    pass


def fail(*arguments):
    raise Oops


class Failing(iap.StochasticParameter):
    _draw_samples = fail


class Short(iap.StochasticParameter):
    def _draw_samples(self, size, random_state):
        return np.zeros(1)


@pytest.mark.parametrize(
    ("augmenter", "kind", "words"),
    [
        (iaa.Lambda(fail), Oops, None),
        (iaa.Affine(rotate=Failing()), Oops, None),
        (iaa.Sometimes(Failing(), Roll()), Oops, None),
        (iaa.Affine(rotate=Short()), ValueError, r"Short drew shape \(1,\) when asked for \(6,\)"),
        (iaa.Lambda(lambda *_: None), TypeError, "Lambda: the function for images must return them"),
        (iaa.Lambda(func_keypoints=lambda *_: [1]), TypeError, "Lambda: keypoints takes KeypointsOnImage, not int"),
        (iaa.Lambda(lambda images, *_: images[:1]), ValueError, "Lambda: got a batch of 6, but"),
        (iaa.WithColorspace("HSV", children=iaa.Lambda(fail)), Oops, None),
        (iaa.WithChannels(0, iaa.Lambda(lambda images, *_: images[:, 1:])), ValueError, "must keep the shape"),
        (iaa.BlendAlphaMask(Masks(np.ones((10, 20))), iaa.Add()), ValueError, "6 images cannot take masks"),
        (iaa.BlendAlphaMask(Masks(*np.ones((6, 3, 3))), iaa.Add()), ValueError, r"by a mask of \(3, 3, 1\)"),
        (iaa.BlendAlphaMask(Masks(*np.full((6, 10, 20), 2)), iaa.Add()), ValueError, "from 0 to 1, not 2"),
        (iaa.AssertLambda(func_keypoints=lambda *_: False), AssertionError, "keypoints did not pass"),
        (iaa.AssertShape((None, 10, (1, 20), [1, 3])), AssertionError, r"\(6, 10, 20, 3\)"),
    ],
)
def test_errors_reach_the_caller(augmenter, kind, words):
    with pytest.raises(kind, match=words):
        iaa.Sequential([augmenter])(images=IMAGES, keypoints=POINTS)


def test_lambda_moves_other_labels_through_its_keypoints():
    shift = iaa.Lambda(func_keypoints=lambda labels, *_: [each.shift(x=1) for each in labels])
    _, boxes, rings = shift(image=IMAGES[0], bounding_boxes=[(0, 0, 2, 2)], polygons=[(0, 0), (2, 0), (2, 2)])
    assert (boxes, rings) == ([(1, 0, 3, 2)], [(1, 0), (3, 0), (3, 2)])
    result = iaa.Lambda(lambda images, *_: images[:, ::-1])(images=IMAGES)
    assert result.flags.c_contiguous
    assert pickle.loads(pickle.dumps(iaa.AssertShape((6, 10, 20, 3))))(images=IMAGES).shape == IMAGES.shape


@pytest.mark.parametrize("augmenter", [Roll(), iaa.Add(Counting())])
def test_the_loader_runs_python_code(tmp_path, augmenter):
    options = {"batch_size": 4, "size": (16, 16), "dtype": "uint8", "seed": 1}
    data = stoker.detection.scan(small_voc(tmp_path, 4))
    (plain,), (changed,) = (stoker.DetectionLoader(data, augment=each, **options) for each in (None, augmenter))
    assert not np.array_equal(changed["images"], plain["images"])
    np.testing.assert_array_equal(changed["labels"], plain["labels"])
