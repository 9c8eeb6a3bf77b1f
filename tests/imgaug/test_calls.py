"""The forms that images and labels come in, and the errors for those that cannot work."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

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


RING = [(1, 2), (5, 2), (5, 6)]
FLIPPED = [(19, 2), (15, 2), (15, 6)]


@pytest.mark.parametrize("name", ["polygons", "line_strings"])
@pytest.mark.parametrize("augmenter", [FLIP, iaa.Sequential([iaa.Lambda(), FLIP])])
@pytest.mark.parametrize(
    "form",
    [
        lambda ring: ring,
        lambda ring: [ring],
        lambda ring: [[ring, ring]],
        lambda ring: np.array([[ring]], np.int16),
        lambda ring: [[np.float64(ring)]],
        lambda ring: [np.float32([ring])],
    ],
)
def test_plain_outlines_keep_their_form(name, augmenter, form):
    assert repr(augmenter(images=[IMAGE], **{name: form(RING)})[1]).replace(".0", "") == repr(form(FLIPPED))


@pytest.mark.parametrize("augmenter", [FLIP, iaa.Sequential([iaa.Lambda(), FLIP])])
def test_plain_maps_keep_their_form(augmenter):
    ids, heat = IMAGE.astype(np.int32) + 2**30, IMAGE / 256
    for form in (lambda a: a, lambda a: a[..., 0], lambda a: a[None], lambda a: [a]):
        _, new_ids, new_heat = augmenter(image=IMAGE, segmentation_maps=form(ids), heatmaps=form(heat))
        assert type(new_ids) is type(form(ids))
        np.testing.assert_array_equal(new_ids, form(ids[:, ::-1]), strict=True)
        np.testing.assert_array_equal(new_heat, form(heat[:, ::-1]), strict=True)


def test_whole_coordinates_stay_whole():
    _, (box,), (plain,) = FLIP(
        image=IMAGE, bounding_boxes=[ia.BoundingBox(1, 2, 3, np.int64(4), "a")], keypoints=[(1, 2)]
    )
    assert repr((box.x1, box.y2, box.label, plain)) == "(17, 4, 'a', (19, 2))"
    assert iaa.Resize(0.5)(image=IMAGE, keypoints=[ia.Keypoint(1, 2)])[1][0].x == 0.5
    assert repr(FLIP(image=IMAGE, keypoints=(np.nan, 2))[1]) == "(nan, 2.0)"


def test_odd_layouts_are_read_right():
    wide = IMAGE.astype(np.int32) << 20
    unaligned = np.frombuffer(b"." + wide.tobytes(), np.int32, offset=1).reshape(wide.shape)
    for image in (wide.astype(">i4"), unaligned, np.broadcast_to(wide[:1], wide.shape), np.ma.array(wide)):
        np.testing.assert_array_equal(iaa.Resize(0.7)(image=image), iaa.Resize(0.7)(image=np.int32(image.tolist())))
    assert FLIP(images=IMAGE[..., 0]).shape == (10, 20)
    assert [image.shape for image in FLIP(images=(image for image in [IMAGE[..., 0]]))] == [(10, 20)]
    with pytest.warns(iaa.SuspiciousMultiImageShapeWarning, match="pass image="):
        FLIP(images=IMAGE)


def test_subclasses_of_labels_survive():
    class Joint(ia.Keypoint):
        def deepcopy(self, x=None, y=None):
            joint = Joint(self.x, self.y)
            joint.seen = self.seen
            return joint

    joint = Joint(1, 2)
    joint.seen = "yes"
    (moved,) = FLIP(keypoints=FLIP(keypoints=FLIP(keypoints=ia.KeypointsOnImage([joint], IMAGE))))
    assert (type(moved), moved.x, moved.seen, joint.x) == (Joint, 19, "yes", 1)


@given(make.affines() | make.flips | make.crops | make.seeded(iaa.Pad, (0, 20)) | make.seeded(iaa.Resize, (0.7, 2.0)))
def test_maps_of_other_sizes_stay_on_their_image(augmenter):
    y, x = np.mgrid[:80, :60] + 0.5
    heat = ia.HeatmapsOnImage(np.float32(np.exp(-((x - 31) ** 2) / 12 - (y - 38) ** 2 / 20)), (160, 180, 3))
    moved, points = augmenter(heatmaps=heat, keypoints=ia.KeypointsOnImage([ia.Keypoint(93, 76)], heat.shape))
    assert moved.shape == points.shape
    mass = moved.arr_0to1[..., 0]
    if not (mass[[0, -1]].max() > 0.01 or mass[:, [0, -1]].max() > 0.01 or mass.sum() < 1):
        centre = [((index + 0.5) * mass).sum() / mass.sum() for index in np.indices(mass.shape)[::-1]]
        np.testing.assert_allclose(centre, points.on(mass.shape).to_xy_array()[0], atol=0.75)


@given(make.seeded(iaa.PiecewiseAffine, 0.03, (2, 5), (2, 5)))
def test_keypoints_follow_a_piecewise_warp(augmenter):
    ramps = np.moveaxis(np.mgrid[:90, :120][::-1] + 0.5, 0, -1)
    augmenter = augmenter.to_deterministic()
    y, x = np.mgrid[5:85:9, 5:115:11].reshape(2, -1)
    _, moved = augmenter(image=ramps, keypoints=np.vstack([augmenter(image=ramps)[y, x], [np.nan] * 2, [-30, 500]]))
    np.testing.assert_allclose(moved[:-2], np.stack([x, y], 1) + 0.5, atol=0.02)
    assert np.isnan(moved[-2]).all()
    np.testing.assert_allclose(moved[-1], [-30, 500], atol=25)


def test_a_recoverer_mends_folded_polygons():
    ring = ia.PolygonsOnImage([ia.Polygon([(x, 20 + x % 2) for x in range(40)] + [(39, 23), (0, 23)])], (40, 40))
    plain, mended = (
        [
            polygons[0].is_valid
            for polygons in iaa.PiecewiseAffine(0.3, 6, 6, polygon_recoverer=recoverer, seed=0)(polygons=[ring] * 5)
        ]
        for recoverer in (None, "auto")
    )
    assert not all(plain)
    assert all(mended)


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
        (lambda: FLIP(image=IMAGE.astype("D")), TypeError, "Fliplr: images must hold bools, .* not complex128"),
        (lambda: FLIP(image=[[1]]), TypeError, "Fliplr: an image must be a NumPy array, not list"),
        (lambda: iaa.AddToHueAndSaturation()(image=IMAGE / 2), ValueError, "Saturation: .* dtype uint8, not float64"),
        (lambda: FLIP(image=IMAGE, keypoints=ia.BoundingBoxesOnImage([], IMAGE)), TypeError, "Fliplr: keypoints takes"),
        (lambda: FLIP(image=IMAGE, heatmaps=IMAGE), TypeError, "Fliplr: .*uint8"),
        (lambda: FLIP(image=IMAGE, segmentation_maps=IMAGE / 2), TypeError, "Fliplr: .*float64"),
        (lambda: FLIP(images=[IMAGE] * 2, polygons=[ia.PolygonsOnImage([], IMAGE)]), ValueError, "for 1 images, but"),
        (lambda: FLIP.augment_batch_([IMAGE]), TypeError, "Fliplr: a batch must be"),
        (lambda: FLIP(image=IMAGE[None]), ValueError, r"Fliplr: .* not \(1, 10, 20, 3\)"),
        (lambda: FLIP(images=3), TypeError, "images must be a list or an array, not int"),
        (lambda: FLIP(IMAGE), TypeError, "by keyword"),
        (lambda: FLIP(), ValueError, "nothing to augment"),
        (lambda: FLIP(image=IMAGE, mask=IMAGE), ValueError, "cannot augment mask"),
        (lambda: FLIP(images=[IMAGE] * 2, keypoints=[[(1, 2)]]), ValueError, "for 1 images, but 2"),
        (lambda: FLIP(image=IMAGE, bounding_boxes=np.ones((2, 5))), ValueError, r"shape \(n, 4\)"),
        (lambda: FLIP(keypoints=[(1, 2)]), ValueError, "must be KeypointsOnImage"),
        (lambda: iaa.Fliplr(1.5), ValueError, "^Fliplr: p must be 1 or less, not 1.5"),
        (lambda: iaa.Dropout(2), ValueError, "^Dropout: p must"),
        (lambda: iaa.SomeOf([FLIP]), TypeError, "n comes first"),
        (lambda: FLIP(image=IMAGE, hooks=print), TypeError, "Fliplr: hooks must be"),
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
