"""Albumentations' transforms in the loaders."""

import albumentations as A
import cv2
import numpy as np
import pytest
from PIL import Image

import stoker
from originals import scene
from outlined import HOOK, TURNED, filled, poses, shapes, write_pairs


def unchanged(value, **_):
    return value


def in_python():
    return A.Lambda(image=unchanged, mask=unchanged, bboxes=unchanged, keypoints=unchanged)


class Mirror(A.HorizontalFlip):
    pass


class Brighter(A.ImageOnlyTransform):
    def apply(self, image, **_):
        return image // 2 + self.py_random.randint(0, 100)


def affine():
    return A.Affine((0.8, 1), (-0.05, 0.05), rotate=(-20, 20), p=1)


STEPS = {
    "native": A.Compose([A.HorizontalFlip(), affine(), A.Resize(80, 100)], A.BboxParams("yolo", ["classes"])),
    "bent": A.Compose(
        [
            A.Pad(9),
            A.GridDistortion(p=1),
            A.ElasticTransform(90, 9, p=1),
            A.Downscale((0.7, 0.7), {"downscale": 1, "upscale": 1}, p=1),
        ]
    ),
    "around a function": A.Compose(
        [A.HorizontalFlip(), A.Pad(5), in_python(), affine()], A.BboxParams("coco", ["ids"])
    ),
    "between functions": A.Compose([in_python(), A.HorizontalFlip(), affine(), in_python(), A.SmallestMaxSize(70)]),
    "a subclass": Mirror(p=1),
    "in a container": A.Compose([A.OneOf([Mirror(), A.Pad(7)], p=1)], keypoint_params=A.KeypointParams("xya"), p=0.99),
}
OPTIONS = {
    **{f"transform, {name}": {"transform": steps} for name, steps in STEPS.items()},
    **{f"augment, {name}": {"augment": steps, "size": 128, "dtype": "uint8"} for name, steps in STEPS.items()},
}


def load(kind, data, **options):
    (batch,) = kind(data, **{"batch_size": 4, "channels_last": True, "seed": 1} | options)
    return batch


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    (folder / "one").mkdir()
    for number in range(4):
        Image.fromarray(scene(70 + 9 * number, 90, number)).save(folder / "one" / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def outlines(tmp_path_factory):
    return stoker.scan(shapes(tmp_path_factory.mktemp("shapes")), targets=["polygons", "corners"])


@pytest.mark.parametrize("python_at", [None, 0, 2, 4])
def test_a_classification_batch_holds_what_the_original_gives(classes, python_at):
    steps = [A.SmallestMaxSize(64), A.RandomSizedBBoxSafeCrop(48, 56), A.Normalize(), A.ToTensorV2()]
    steps[python_at or 0 : python_at or 0] = [in_python()] * (python_at is not None)
    transform = A.Compose(steps, A.BboxParams("coco", ["labels"]))
    batch = load(stoker.ClassificationLoader, classes, transform=transform, channels_last=False)
    for image, path in zip(batch["images"], sorted(classes.rglob("*.png")), strict=True):
        expected = transform(image=stoker.read_image(path), bboxes=[], labels=[])["image"].numpy()
        assert (image.shape, image.dtype) == (expected.shape, expected.dtype)
        assert np.abs(image - expected).mean() < 0.7 / 57


@pytest.mark.parametrize("argument", ["transform", "augment"])
def test_steps_in_python_draw_by_the_loaders_seed(classes, argument):
    options = {argument: A.Compose([A.Resize(32, 32), Brighter(p=1)])} | ({"size": 32} if argument == "augment" else {})
    first, again, other = (
        load(stoker.ClassificationLoader, classes, seed=seed, threads=threads, **options)["images"]
        for seed, threads in ((1, 1), (1, 3), (2, 3))
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("name", OPTIONS)
def test_masks_boxes_and_corners_lie_on_their_pixels(outlines, name):
    batch = load(stoker.DetectionLoader, outlines, targets=["masks", "corners"], **OPTIONS[name])
    for place, image in enumerate(batch["images"]):
        assert batch["labels"][place].tolist() == [0, 1]
        assert batch["instances"][place].tolist() == [2 * place, 2 * place + 1]
        for label, mask in enumerate(batch["masks"][place]):
            rows, columns = np.nonzero(seen := image[..., label] > 127)
            assert (seen ^ mask).sum() <= 0.15 * seen.sum()
            bounds = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            assert np.abs(batch["boxes"][place][label] - bounds).max() < 3.5
        assert np.abs(batch["corners"][place][1].mean(axis=0) - [columns.mean(), rows.mean()]).max() < 3


@pytest.mark.parametrize("name", OPTIONS)
def test_keypoints_lie_on_their_pixels_and_change_sides_in_a_mirror(tmp_path, name):
    batch = load(stoker.DetectionLoader, poses(tmp_path, flip_idx=[0, 2, 1]), targets=["keypoints"], **OPTIONS[name])
    for image, ((nose, left, right),) in zip(batch["images"], batch["keypoints"], strict=True):
        assert [image[int(y), int(x)].argmax() for x, y, _ in (nose, left, right)] in ([0, 1, 2], [0, 2, 1])
        assert min(image[int(y), int(x)].max() for x, y, _ in (nose, left, right)) > 200
        assert left[0] > right[0]


@pytest.mark.parametrize("name", [name for name in OPTIONS if "container" not in name])
def test_class_maps_lie_on_their_pixels_and_the_outside_is_ignored(tmp_path, name):
    image = filled(HOOK, TURNED)
    classes = np.uint8(image[..., 0] > 127) + 2 * np.uint8(image[..., 1] > 127)
    image[..., 2] = 255
    pairs = write_pairs(tmp_path, [(image, classes)] * 4)
    batch = load(stoker.SegmentationLoader, pairs, ignore_index=255, **OPTIONS[name])
    seen = batch["images"] > 127
    assert (batch["masks"] == np.where(seen[..., 2], seen[..., 0] + 2 * seen[..., 1], 255)).mean() > 0.97


@pytest.mark.parametrize(
    ("steps", "count"),
    [
        ([A.Rotate((30, 30), p=1), A.CenterCrop(60, 50)], 1),
        ([A.Rotate((30, 30), p=1), in_python(), A.CenterCrop(60, 50)], 1),
        ([A.GridDropout(0.3, False, holes_number_xy=(1, 1), p=1)], 2),
        ([A.Pad((120, 0), border_mode=cv2.BORDER_REFLECT)], 6),
    ],
)
def test_boxes_are_filtered_and_repeated_as_by_the_library(outlines, steps, count):
    transform = A.Compose([*steps, A.Normalize(), A.ToTensorV2()], A.BboxParams("pascal_voc", ["labels"], min_width=30))
    batch = load(stoker.DetectionLoader, outlines, transform=transform, channels_last=False)
    plain = load(stoker.DetectionLoader, outlines, transform=A.NoOp())
    expected = transform(image=plain["images"][0], bboxes=plain["boxes"][0], labels=plain["labels"][0])
    assert batch["labels"][0].tolist() == expected["labels"].tolist()
    assert len(expected["labels"]) == count
    # Before a dropout, the library's rounding noise can cost a box a whole pixel.
    np.testing.assert_allclose(
        batch["boxes"][0], expected["bboxes"], atol=1 if "Dropout" in type(steps[0]).__name__ else 0.01
    )
    assert np.abs(batch["images"][0] - expected["image"].numpy()).mean() < 0.7 / 57
