"""Unusual arguments that imgaug takes, and wrong ones."""

from functools import reduce

import numpy as np
import pytest

import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
from catalogue import build, cases
from stoker.errors import ArgumentError, LimitError
from support import noise

IMAGE = noise(10, 21, 3)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: iaa.PadToFixedSize(n, n, seed=1),
        lambda n: iaa.PadToMultiplesOf(n, n, seed=1),
        lambda n: iaa.Superpixels(max_size=n, seed=1),
        lambda n: iaa.Posterize(max_size=n, seed=1),
        lambda n: iaa.CoarseDropout(0.5, min_size=n, seed=1),
        lambda n: iaa.Dropout2d(nb_keep_channels=n, seed=1),
        lambda n: lambda image: iaa.pad_to_multiples_of(image, n, n),
    ],
)
@pytest.mark.filterwarnings("ignore::stoker.imgaug.DeprecationWarning")
def test_a_size_may_be_a_whole_float(make):
    np.testing.assert_array_equal(make(32 / 2)(image=IMAGE), make(16)(image=IMAGE))
    with pytest.raises(ArgumentError, match="whole number"):
        make(16.5)(image=IMAGE)


def test_a_seed_may_be_several_numbers():
    first, same, other = (iaa.Dropout(0.5, seed=seed)(image=IMAGE) for seed in ((1, 2), np.array([1, 2]), [2, 1]))
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


def test_the_ends_of_a_coarse_size_may_be_random():
    one = ia.parameters.Deterministic(1)
    assert (
        ia.parameters.FromLowerResolution(ia.parameters.Normal(0, 1), size_px=(one, (1, 1)))
        .draw_samples((9, 9, 1))
        .std()
        < 1e-6
    )


def test_a_number_assigned_to_a_dropout_is_the_share_dropped():
    dropout = iaa.TotalDropout(0)
    dropout.p = 1
    assert not dropout(image=IMAGE).any()


def edited(augmenter, **attributes):
    vars(augmenter).update(attributes)
    return augmenter


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: iaa.Add(10**400), "Add: value must be finite"),
        (lambda: iaa.Invert(max_value=10**400), "Invert: max_value must be finite"),
        (lambda: iaa.Add(seed=np.array(0.5)), "Add: seed must be a whole number"),
        (lambda: iaa.Affine(backend=np.ones(2)), "Affine: "),
        (lambda: iaa.Rot90(keep_size=np.ones(2)), "Rot90: an argument or attribute"),
        (lambda: edited(iaa.Affine(), translate=3), "Affine: an argument or attribute"),
        (lambda: iaa.AssertLambda(3), "AssertLambda: func_images must be a function"),
        (lambda: iaa.BlendAlphaSegMapClassIds(0.5, iaa.Add()), "class_ids must be whole"),
        (lambda: iaa.RainLayer(*[0.5] * 7, (1, 2, 3)), "RainLayer: blur_sigma_limits must be"),
        (lambda: iaa.FastSnowyLandscape(from_colorspace="x"), "from_colorspace must be one of"),
        (lambda: reduce(lambda inner, _: iaa.Sequential([inner]), range(70), iaa.Add()), "nested too deeply"),
        (lambda: iaa.generate_jigsaw_destinations(10**6, 10**6, 1, 0), "nb_rows must be 1000 or less"),
        (lambda: iaa.apply_jigsaw(IMAGE, np.array([[5]])), "destinations must hold"),
        (lambda: iaa.cutout(IMAGE, np.nan, 0, 1, 1), "must be finite"),
        (lambda: iaa.add_elementwise(IMAGE, None), "must be numbers"),
    ],
)
def test_a_wrong_argument_is_explained(make, message):
    with pytest.raises(ArgumentError, match=message):
        make()(image=IMAGE)


def boxes_on(*shape):
    return ia.BoundingBoxesOnImage([ia.BoundingBox(1, 1, 5, 5)], shape)


@pytest.mark.parametrize(
    "call",
    [
        lambda: iaa.pad(IMAGE, 400, 400),
        lambda: ia.imresize_many_images(IMAGE[None][:0], 400),
        lambda: iaa.BlendAlphaCheckerboard(2, 2, iaa.Fliplr())(bounding_boxes=boxes_on(400, 400, 3)),
        lambda: iaa.BlendAlphaHorizontalLinearGradient(iaa.Fliplr())(bounding_boxes=boxes_on(1, 10**6, 3)),
        lambda: iaa.BlendAlphaBoundingBoxes(None, iaa.Fliplr())(bounding_boxes=boxes_on(400, 400, 3)),
        lambda: iaa.imgcorruptlike.ElasticTransform()(bounding_boxes=boxes_on(400, 400, 3)),
    ],
)
def test_what_is_made_for_a_claimed_size_is_held_to_the_limit(limits, call):
    limits(max_pixels=10**5)
    with pytest.raises(LimitError, match="max_pixels"):
        call()


def test_labels_cannot_claim_endless_channels():
    with pytest.raises(ArgumentError, match="Rotate: takes fewer than 1048576 channels"):
        iaa.Rotate()(bounding_boxes=boxes_on(9, 9, 2**20))


@pytest.mark.filterwarnings("ignore::stoker.imgaug.DeprecationWarning")
def test_every_class_takes_degenerate_boxes():
    edges = [(-1e9, -1e9, 1e9, 1e9), (0, 0, 1e38, 1e38), (np.nan, 0, 5, 5), (0, 0, np.inf, 5), (3, 3, 3, 3)]
    boxes = ia.BoundingBoxesOnImage([ia.BoundingBox(*box) for box in edges], (20, 24, 3))
    for name, arguments in dict(case[-2:] for case in cases("FIXED") + cases("RANDOM")).items():
        assert len(build(ia, name, arguments, seed=1)(bounding_boxes=boxes)) <= len(edges), name


def test_no_draw_of_a_fitted_perspective_fails():
    fitted = iaa.PerspectiveTransform(0.3, keep_size=False, fit_output=True, seed=0)
    areas = [np.prod(boxes.shape[:2]) for boxes in fitted(bounding_boxes=[boxes_on(32, 32, 3)] * 2000)]
    assert 32 * 32 * 50 < max(areas) <= 32 * 32 * 256
