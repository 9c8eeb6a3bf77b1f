"""The forms that images and labels come in, and the errors for those that cannot work."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
import stoker.imgaug.parameters as iap
import strategies as make
from support import noise

IMAGE = noise(10, 20, 3)
FLIP = iaa.Fliplr(1)


@pytest.mark.parametrize(
    "image", [IMAGE, IMAGE[..., 0], IMAGE[..., :1], IMAGE[::-1, ::2, ::-1], np.asfortranarray(IMAGE), noise(4, 5, 600)]
)
@pytest.mark.parametrize(("augmenter", "step"), [(FLIP, -1), (iaa.Identity(), 1)])
def test_a_result_is_a_fresh_contiguous_array(image, augmenter, step):
    before = image.copy()
    result = augmenter(image=image)
    np.testing.assert_array_equal(result, before[:, ::step], strict=True)
    assert result.flags.c_contiguous
    result[...] = 0
    np.testing.assert_array_equal(image, before)


def test_a_batch_keeps_its_container():
    stack = noise(3, 10, 20, 3)
    np.testing.assert_array_equal(FLIP(images=stack), stack[:, :, ::-1], strict=True)
    np.testing.assert_array_equal(FLIP.augment_images(stack[..., 0]), stack[:, :, ::-1, 0], strict=True)
    assert [image.shape for image in FLIP(images=[IMAGE, IMAGE[:4, :, 0]])] == [(10, 20, 3), (4, 20)]
    assert isinstance(iaa.Resize((5, 50), seed=0)(images=stack), list)
    assert FLIP(images=[]) == []
    assert FLIP(images=stack[:0]).shape == (0, 10, 20, 3)


@pytest.mark.parametrize(
    ("given_points", "expected"),
    [
        ((1, 2), (19, 2)),
        ([(1, 2), (3, 4)], [(19, 2), (17, 4)]),
        ([[(1, 2)]], [[(19, 2)]]),
        ([[]], [[]]),
    ],
)
def test_plain_keypoints_keep_their_form(given_points, expected):
    assert FLIP(images=[IMAGE], keypoints=given_points)[1] == expected


def test_arrays_of_labels_keep_their_dtype_and_shape():
    boxes = np.array([[[1, 2, 5, 6]], [[0, 0, 20, 10]]], np.int32)
    moved, _ = FLIP(bounding_boxes=boxes, images=[IMAGE, IMAGE])
    np.testing.assert_array_equal(moved, np.array([[[15, 2, 19, 6]], [[0, 0, 20, 10]]], np.int32), strict=True)
    assert FLIP(image=IMAGE, bounding_boxes=np.zeros((0, 4)))[1].shape == (0, 4)
    assert FLIP(image=IMAGE, bounding_boxes=[])[1] == []
    assert FLIP(image=IMAGE, bounding_boxes=None)[1] is None


def test_label_objects_come_back_as_new_objects():
    tag = object()
    boxes = ia.BoundingBoxesOnImage([ia.BoundingBox(5, 6, 1, 2, label=tag)], IMAGE.shape)
    moved = iaa.Resize(2.0).augment_bounding_boxes(boxes)
    assert (moved.shape, moved[0].label) == ((20, 40, 3), tag)
    assert moved.to_xyxy_array().tolist() == [[2, 4, 10, 12]]
    assert boxes.to_xyxy_array().tolist() == [[1, 2, 5, 6]]
    moved.bounding_boxes[0].x1 = 0
    assert FLIP(bounding_boxes=[moved])[0][0].x2 == 40
    assert FLIP(image=IMAGE, keypoints=[ia.Keypoint(1, 2)])[1][0].x == 19


def test_labels_outside_stay_until_they_are_clipped():
    shift = iaa.Affine(translate_px={"x": 12})
    boxes = shift(bounding_boxes=ia.BoundingBoxesOnImage.from_xyxy_array([[1, 1, 10, 5], [9, 1, 12, 5]], IMAGE))
    assert boxes.to_xyxy_array().tolist() == [[13, 1, 22, 5], [21, 1, 24, 5]]
    assert (len(boxes.remove_out_of_image()), len(boxes.remove_out_of_image(partly=True))) == (1, 0)
    assert boxes.clip_out_of_image().to_xyxy_array().tolist() == [[13, 1, 20, 5]]
    points = shift(keypoints=ia.KeypointsOnImage.from_xy_array([[1, 1], [9, 1], [np.nan, np.nan]], IMAGE))
    np.testing.assert_array_equal(points.to_xy_array(), [[13, 1], [21, 1], [np.nan, np.nan]])
    assert points.clip_out_of_image().to_xy_array().tolist() == [[13, 1]]


@given(make.affines() | make.flips | make.seeded(iaa.CropAndPad, px=(-9, 9)) | make.seeded(iaa.Resize, (0.7, 2.0)))
def test_a_keypoint_lands_on_its_pixels(augmenter):
    y, x = np.mgrid[:120, :140] + 0.5
    blob = (255 * np.exp(-((x - 72) ** 2 + (y - 57) ** 2) / 32)).astype(np.uint8)
    augmenter = augmenter.to_deterministic()
    moved, (point,) = augmenter(image=blob, keypoints=[(72, 57)])
    mass = moved.astype(float) - augmenter(image=np.zeros_like(blob))
    if not (mass[[0, -1]].any() or mass[:, [0, -1]].any() or mass.sum() == 0):
        y, x = np.indices(mass.shape) + 0.5
        assert np.hypot((x * mass).sum() / mass.sum() - point[0], (y * mass).sum() / mass.sum() - point[1]) < 0.25


@given(make.anything, st.sampled_from([(0, 5, 3), (5, 0, 3), (0, 0, 3), (4, 5, 0), (1, 1, 3), (0, 3)]))
def test_empty_images_give_a_result_or_a_clear_error(augmenter, shape):
    try:
        outcome = augmenter(image=np.zeros(shape, np.uint8)).shape[2:]
    except stoker.errors.ArgumentError as error:
        outcome = str(error)
    assert outcome == shape[2:] or "no pixels" in outcome


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: FLIP(image=IMAGE.astype("f")), TypeError, "Fliplr: images must have dtype uint8, not float32"),
        (lambda: FLIP(image=IMAGE[None]), ValueError, r"Fliplr: .* not \(1, 10, 20, 3\)"),
        (lambda: FLIP(images=IMAGE[..., 0]), ValueError, "pass it as image="),
        (lambda: FLIP(IMAGE), TypeError, "by keyword"),
        (lambda: FLIP(), ValueError, "nothing to augment"),
        (lambda: FLIP(image=IMAGE, mask=IMAGE), ValueError, "cannot augment mask"),
        (lambda: FLIP(images=[IMAGE] * 2, keypoints=[[(1, 2)]]), ValueError, "for 1 images, but 2"),
        (lambda: FLIP(image=IMAGE, bounding_boxes=np.ones((2, 5))), ValueError, r"shape \(n, 4\)"),
        (lambda: FLIP(keypoints=[(1, 2)]), ValueError, "must be KeypointsOnImage"),
        (lambda: iaa.Fliplr(1.5), ValueError, "p must be 1 or less, not 1.5"),
        (lambda: iaa.Add(float("nan")), ValueError, "finite"),
        (lambda: iaa.Add("3"), TypeError, "value takes numbers"),
        (lambda: iaa.Affine(scale=0), ValueError, "scale must be 0.0001 or more"),
        (lambda: iaa.Affine(mode="mirror"), ValueError, "mode must be one of"),
        (lambda: iaa.Affine(translate_px=0.5), TypeError, "whole numbers"),
        (lambda: iaa.Crop(px=-1), ValueError, "0 or more"),
        (lambda: iaa.Crop(percent=10), ValueError, "fraction"),
        (lambda: iaa.Resize({"h": 3}), ValueError, "takes the keys"),
        (lambda: iaa.Sequential([print]), TypeError, "children must be"),
        (lambda: iaa.Sequential(FLIP, FLIP), TypeError, "random_order"),
        (lambda: iaa.Resize(10**6)(image=IMAGE), ValueError, "Resize: an image of 1000000 x 1000000 .* max_pixels"),
        (lambda: iaa.Pad(px=2**40)(image=IMAGE), ValueError, "max_pixels"),
        (lambda: iaa.GaussianBlur(1e9)(image=IMAGE), ValueError, "sigma must be at most"),
        (lambda: iaa.Affine(scale=iap.Deterministic(0))(image=IMAGE), ValueError, "flattens"),
        (lambda: iaa.Pad(1, pad_mode=iap.Choice(["x"]))(image=IMAGE), ValueError, "not a known pad_mode"),
        (lambda: iaa.AddToHueAndSaturation(5)(image=IMAGE[..., 0]), ValueError, "3 channels, not 1"),
    ],
)
def test_errors_say_what_is_wrong(call, kind, words):
    with pytest.raises(kind, match=words) as caught:
        call()
    assert isinstance(caught.value, stoker.StokerError)


def test_python_code_in_a_subclass_is_never_skipped_in_silence():
    class Custom(iaa.Add):
        def _augment_batch_(self, batch, random_state, parents, hooks):
            return batch

    with pytest.raises(TypeError, match="Custom: augmenters written in Python"):
        iaa.Sequential([Custom()])(image=IMAGE)
