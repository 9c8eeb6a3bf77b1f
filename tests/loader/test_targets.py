"""Polygons, masks, keypoints and oriented boxes lie on their pixels, whatever was done to those."""

import pickle

import numpy as np
import pytest
from PIL import Image

import stoker
import stoker.imgaug.augmenters as iaa
from outlined import HOOK, JOINTS, SHAPE, TURNED, poses, shapes, write_coco
from stoker.errors import ArgumentError, DataWarning
from stoker.program import Program, nodes, some_of
from support import encode, noise

STEPS = {
    "none": None,
    "flips and turns": iaa.Sequential([iaa.Fliplr(0.5), iaa.Flipud(0.5), iaa.Rot90((0, 3), keep_size=False)]),
    "affine": iaa.Affine(scale=(0.7, 1.4), rotate=(-40, 40), shear=(-10, 10), translate_percent=(-0.2, 0.2)),
    "mirroring affine": iaa.Sequential([iaa.Fliplr(1), iaa.Affine(rotate=(-20, 20))]),
    "cropped and padded again": iaa.Sequential(
        [iaa.Crop(px=(10, 28), keep_size=False), iaa.Pad(px=20, keep_size=False)]
    ),
    "perspective": iaa.PerspectiveTransform(0.08),
    "mesh": iaa.PiecewiseAffine(0.04),
    "elastic": iaa.ElasticTransformation(alpha=120, sigma=12),
    "polar": iaa.WithPolarWarping(iaa.TranslateX(px=4)),
    "flipped in a blend": iaa.BlendAlphaElementwise(1.0, iaa.Fliplr(1)),
    "jigsaw": iaa.Jigsaw(nb_rows=3, nb_cols=3, max_steps=2),
    "DETR's": Program(
        "zoom",
        some_of(),
        [Program("a", nodes.resize_short_side([70, 110])), Program("b", nodes.random_size_crop(50, 90))],
    ),
}
FITS = [
    {"size": (128, 160)},
    {"size": (150, 110), "fit": "stretch"},
    {"fit": "pad"},
    {"size": 160, "fit": "top-left", "mosaic": 1},
]


@pytest.fixture(scope="module")
def outlines(tmp_path_factory):
    return stoker.scan(shapes(tmp_path_factory.mktemp("shapes")), targets=["polygons", "corners"])


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return stoker.scan(poses(tmp_path_factory.mktemp("poses"), flip_idx=[0, 2, 1]), targets=["keypoints"])


def load(data, targets, **options):
    defaults = {"batch_size": 4, "dtype": "uint8", "channels_last": True, "seed": 1, "targets": targets}
    (batch,) = stoker.DetectionLoader(data, **defaults | options)
    return batch


def grown(mask, pixels):
    padded, (height, width) = np.pad(mask, pixels), mask.shape
    return np.any([padded[y : y + height, x : x + width] for y, x in np.ndindex(2 * pixels + 1, 2 * pixels + 1)], 0)


@pytest.mark.parametrize("fit", FITS, ids=str)
@pytest.mark.parametrize("steps", STEPS)
def test_masks_cover_the_pixels_of_their_instances(outlines, steps, fit):
    batch = load(outlines, ["masks", "polygons"], augment=STEPS[steps], **fit)
    for place, image in enumerate(batch["images"]):
        masks, labels = batch["masks"][place], batch["labels"][place]
        assert masks.shape == (len(labels), *image.shape[:2])
        for label in (0, 1):
            seen, covered = image[..., label] > 127, masks[labels == label].any(axis=0)
            assert (seen ^ covered).sum() <= 0.15 * seen.sum() + 20
            assert (covered & ~grown(seen, 3)).sum() + (seen & ~grown(covered, 3)).sum() <= 20
        for box, rings in zip(batch["boxes"][place], batch["polygons"][place], strict=True):
            points = np.concatenate(rings)
            np.testing.assert_allclose(box, [*points.min(axis=0), *points.max(axis=0)], atol=1e-4)
        assert (batch["instances"][place] % 2 == labels).all()
    assert sum(map(len, batch["labels"])) >= 4


@pytest.mark.parametrize("stride", [1, 4, 7])
def test_masks_are_those_of_pycocotools(outlines, stride):
    coco = pytest.importorskip("pycocotools.mask")
    batch = load(outlines, ["masks", "polygons"], size=(100, 130), augment=STEPS["affine"], mask_stride=stride)
    for masks, instances in zip(batch["masks"], batch["polygons"], strict=True):
        for mask, rings in zip(masks, instances, strict=True):
            runs = coco.frPyObjects([(ring / stride).ravel().tolist() for ring in rings], *mask.shape)
            assert mask.shape == (-(-100 // stride), -(-130 // stride))
            np.testing.assert_array_equal(mask, coco.decode(coco.merge(runs)))


@pytest.mark.parametrize("fit", FITS[:3], ids=str)
@pytest.mark.parametrize("steps", STEPS)
def test_keypoints_lie_on_their_pixels_and_a_mirror_swaps_them(people, steps, fit):
    batch = load(people, ["keypoints"], augment=STEPS[steps], **fit)
    for image, (points,), transform in zip(batch["images"], batch["keypoints"], batch["transforms"], strict=True):
        is_mirrored = steps == "flipped in a blend" or np.linalg.det(np.nan_to_num(transform[:, :2])) < 0
        for (x, y, visibility), channel in zip(points, [0, 2, 1] if is_mirrored else [0, 1, 2], strict=True):
            if visibility:
                assert (visibility, image[int(y), int(x)].argmax()) == (2, channel)
                assert image[int(y), int(x), channel] > 100
            else:
                assert (x, y) == (0, 0)
    assert sum(points[..., 2].sum() for points in batch["keypoints"]) >= 8


def test_a_keypoint_that_left_a_frame_stays_unseen(people):
    there_and_back = iaa.Sequential([iaa.TranslateX(px=50), iaa.TranslateX(px=-50)])
    points = load(people, ["keypoints"], size=SHAPE, augment=there_and_back)["keypoints"][0][0]
    np.testing.assert_allclose(points, [(*JOINTS[0], 2), (0, 0, 0), (*JOINTS[2], 2)], atol=1e-3)


def test_keypoints_follow_a_mosaic_and_a_mixup(people):
    batch = load(people, ["keypoints"], size=128, mosaic=1, mixup=1)
    for image, instances in zip(batch["images"], batch["keypoints"], strict=True):
        seen = [image[int(y), int(x), channel] for one in instances for channel, (x, y, v) in enumerate(one) if v]
        assert 4 <= len(seen) < 3 * len(instances)
        assert min(seen) > 60


@pytest.mark.parametrize("flip", [iaa.Fliplr(1), iaa.Flipud(1)])
def test_a_pose_whose_sides_cannot_be_told_is_never_mirrored(tmp_path, flip):
    plain = load(poses(tmp_path), ["keypoints"], size=SHAPE)
    with pytest.warns(DataWarning, match="no image is mirrored") as caught:
        batch = load(tmp_path, ["keypoints"], size=SHAPE, augment=flip)
    assert len(caught) == 1
    np.testing.assert_equal(batch, plain)


@pytest.mark.parametrize("fit", FITS, ids=str)
@pytest.mark.parametrize("steps", ["none", "flips and turns", "affine", "cropped and padded again", "perspective"])
def test_corners_are_a_tight_rectangle_around_their_pixels(outlines, steps, fit):
    batch = load(outlines, ["corners"], augment=STEPS[steps], **fit)
    for image, all_corners, labels in zip(batch["images"], batch["corners"], batch["labels"], strict=True):
        seen = np.argwhere(image[..., 1] > 127)[:, ::-1] + 0.5
        is_covered, area = np.zeros(len(seen), bool), 0
        for first, second, third, fourth in all_corners[labels == 1]:
            np.testing.assert_allclose(first + third, second + fourth, atol=1e-3)
            sides = np.array([second - first, fourth - first])
            lengths = np.linalg.norm(sides, axis=1)
            assert abs(sides[0] @ sides[1]) < 1e-2 * lengths.prod()
            along = (seen - first) @ sides.T / lengths
            is_covered |= ((along > -1.5) & (along < lengths + 1.5)).all(axis=1)
            area += lengths.prod()
        assert is_covered.all()
        assert area <= 2.2 * len(seen) + 60


def test_untouched_targets_are_the_file_s(outlines):
    batch = load(outlines, ["polygons", "corners"], size=SHAPE)
    np.testing.assert_allclose(batch["polygons"][2][0], [HOOK], atol=1e-3)
    np.testing.assert_allclose(batch["corners"][2][1], TURNED, atol=1e-3)
    assert (batch["instances"][2].tolist(), batch["image_ids"].tolist()) == ([4, 5], [0, 1, 2, 3])


@pytest.mark.parametrize("steps", ["none", "flips and turns", "cropped and padded again", "jigsaw"])
def test_run_lengths_keep_every_pixel_and_hole(tmp_path, steps):
    pytest.importorskip("pycocotools")
    write_coco(tmp_path, np.uint8(noise(*SHAPE) > 100))
    batch = load(tmp_path, ["masks"], fit="pad", augment=STEPS[steps])
    np.testing.assert_array_equal(batch["masks"][0][1:], [batch["images"][0, ..., 0] // 255] * 2)
    assert batch["crowd"][0].tolist() == [False, False, True]
    assert load(tmp_path, None, size=8)["image_ids"].tolist() == [42]


def test_a_folder_without_labels_is_loaded_for_inference(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(encode(noise(6, 8, 3)))
    with pytest.warns(DataWarning, match="no boxes"):
        batch = load(tmp_path, ["masks", "keypoints"], size=(6, 8))
    np.testing.assert_array_equal(batch["images"], [noise(6, 8, 3)] * 2)
    assert (batch["image_ids"].tolist(), batch["boxes"][0].shape, batch["masks"][0].shape) == (
        ["a", "b"],
        (0, 4),
        (0, 6, 8),
    )


def test_min_visibility_measures_the_polygon_s_extent(outlines):
    turned = iaa.Sequential([iaa.Pad(px=40, keep_size=False), iaa.Rotate(45)])
    assert load(outlines, ["masks"], size=99, augment=turned, min_visibility=1)["labels"][0].tolist() == [0, 1]
    batch = load(outlines, ["masks", "corners"], size=99, augment=iaa.TranslateX(px=-40), min_visibility=0.9)
    assert [len(batch[key][0]) for key in ("boxes", "masks", "corners")] == [1, 1, 1]
    assert batch["instances"][0].tolist() == [1]


def test_an_image_without_instances_has_empty_columns(outlines, people):
    batch = load(outlines, ["polygons", "masks", "corners"], size=(8, 9), augment=iaa.TotalDropout(1))
    assert (batch["polygons"][0], batch["masks"][0].shape, batch["corners"][0].shape) == ([], (0, 8, 9), (0, 4, 2))
    assert load(people, ["keypoints"], size=8, augment=iaa.TotalDropout(1))["keypoints"][0].shape == (0, 3, 3)


def test_to_torch_and_pickles_keep_every_target(outlines, tmp_path):
    torch = pytest.importorskip("torch")
    targets = ["polygons", "masks", "corners"]
    loader = stoker.DetectionLoader(outlines, batch_size=4, fit="pad", targets=targets, mask_stride=2)
    (batch,), (expected,) = pickle.loads(pickle.dumps(loader)).to_torch(), loader
    assert isinstance(batch["polygons"][0][0][0], torch.Tensor)
    torch.testing.assert_close(batch, torch.utils._pytree.tree_map(torch.from_numpy, expected))

    for file in shapes(tmp_path, 1).glob("*/0000.*"):
        file.rename(file.with_stem("first"))
    (batch,) = stoker.DetectionLoader(tmp_path, batch_size=1, size=8, targets=[]).to_torch()
    assert batch["image_ids"] == ["first"]


def test_a_preview_shows_the_targets_and_keeps_the_loader_s_place(outlines, people, tmp_path):
    drawn = []
    for data, targets in [(outlines, []), *((outlines, [name]) for name in ("masks", "polygons", "corners"))]:
        loader = stoker.DetectionLoader(data, batch_size=3, size=64, targets=targets, seed=0, drop_last=True)
        state = loader.state_dict()
        loader.preview(tmp_path / "grid.png")
        drawn.append(Image.open(tmp_path / "grid.png").tobytes())
        assert (loader.state_dict(), next(iter(loader))["images"].shape) == (state, (3, 3, 64, 64))
    for targets in ([], ["keypoints"]):
        stoker.DetectionLoader(people, batch_size=1, fit="pad", targets=targets).preview(tmp_path / "grid.png", 2)
        drawn.append(Image.open(tmp_path / "grid.png").tobytes())
    assert len(set(drawn)) == 6


def test_targets_that_cannot_be_given_are_refused(outlines):
    with pytest.raises(ArgumentError, match="scanned without keypoints"):
        load(outlines, ["keypoints"], size=8)
    with pytest.raises(ArgumentError, match="mask_stride would do nothing"):
        load(outlines, ["polygons"], size=8, mask_stride=2)
