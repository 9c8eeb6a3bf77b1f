"""In the loaders of labelled images, labels follow their pixels through native steps and through those in Python."""

from functools import partial

import numpy as np
import pytest
import torch
from PIL import ImageOps
from torchvision import transforms as v1
from torchvision.transforms import v2

import stoker
import stoker.imgaug.augmenters as iaa
from outlined import HOOK, TURNED, filled, poses, shapes, write_pairs
from stoker.errors import ArgumentError, ArgumentTypeError, DataWarning
from stoker.program import Program, operation, some_of
from support import run_python


def nothing(image, target):
    return image, target


def mirror(image, target):
    return v2.RandomHorizontalFlip(1)(image, target)


def marked(sample, _):
    return sample


class Unchanged(iaa.meta.Augmenter):
    def _augment_batch_(self, batch, random_state, parents, hooks):
        return batch

    def get_parameters(self):
        return []


AFFINE = v2.RandomAffine(25, (0.1, 0.1), (0.8, 1.1), interpolation=v2.InterpolationMode.BILINEAR)
FLIP = Program("flip", operation("flip_left_right", p={"int": 1}))
STEPS = {
    "v2": [v2.RandomHorizontalFlip(), AFFINE, v2.Resize((80, 100))],
    "v1": [v1.RandomHorizontalFlip(), v1.RandomRotation(20), v1.Pad(9)],
    "around a function": [v2.RandomHorizontalFlip(), v2.Pad(5), nothing, AFFINE],
    "between functions": [nothing, v2.RandomHorizontalFlip(), AFFINE, ImageOps.autocontrast, v2.Resize(70)],
    "a function that mirrors": [v2.Pad(4), mirror],
    "in a container": [v2.RandomApply([nothing, v2.RandomHorizontalFlip(1), v2.Resize(120)], 1)],
}
AUGMENTERS = {
    "Lambda": iaa.Sequential([iaa.Fliplr(0.5), iaa.Lambda(), iaa.Affine(rotate=(-20, 20))]),
    "a subclass within": iaa.Sometimes(1, [iaa.Fliplr(0.5), Unchanged(), iaa.Affine(rotate=(-20, 20))]),
    "a function in a program": Program("all", some_of(), [Program("a", marked), FLIP, Program("b", marked)]),
}
OPTIONS = {
    **{f"transform, {name}": {"transform": v2.Compose([*steps, v2.ToImage()])} for name, steps in STEPS.items()},
    **{
        f"augment, {name}": {"augment": v2.Compose(steps), "size": 128, "dtype": "uint8"}
        for name, steps in STEPS.items()
    },
    **{f"augment, {name}": {"augment": steps, "size": 128, "dtype": "uint8"} for name, steps in AUGMENTERS.items()},
}


def load(kind, data, **options):
    (batch,) = kind(data, **{"batch_size": 4, "channels_last": True, "seed": 1} | options)
    return batch


@pytest.fixture(scope="module")
def outlines(tmp_path_factory):
    return stoker.scan(shapes(tmp_path_factory.mktemp("shapes")), targets=["polygons", "corners"])


@pytest.mark.parametrize("name", OPTIONS)
def test_masks_boxes_and_corners_lie_on_their_pixels(outlines, name):
    batch = load(stoker.DetectionLoader, outlines, targets=["masks", "corners"], **OPTIONS[name])
    for place, image in enumerate(batch["images"]):
        assert batch["labels"][place].tolist() == [0, 1]
        assert batch["instances"][place].tolist() == [2 * place, 2 * place + 1]
        for label, mask in enumerate(batch["masks"][place]):
            rows, columns = np.nonzero(seen := image[..., label] > 127)
            assert (seen ^ mask).sum() <= 0.12 * seen.sum()
            assert (
                np.abs(
                    batch["boxes"][place][label] - [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
                ).max()
                < 3.5
            )
        assert np.abs(batch["corners"][place][1].mean(axis=0) - [columns.mean(), rows.mean()]).max() < 3


@pytest.mark.parametrize("name", OPTIONS)
def test_keypoints_lie_on_their_pixels_and_change_sides_in_a_mirror(tmp_path, name):
    batch = load(stoker.DetectionLoader, poses(tmp_path, flip_idx=[0, 2, 1]), targets=["keypoints"], **OPTIONS[name])
    for image, ((nose, left, right),) in zip(batch["images"], batch["keypoints"], strict=True):
        colours = [image[int(y), int(x)].argmax() for x, y, _ in (nose, left, right)]
        assert colours in ([0, 1, 2], [0, 2, 1])
        assert min(image[int(y), int(x)].max() for x, y, _ in (nose, left, right)) > 200
        assert left[0] > right[0]


def test_a_function_that_swaps_the_sides_itself_is_not_undone(tmp_path):
    def careful(image, target):
        image, target = mirror(image, target)
        return image, target | {"keypoints": target["keypoints"][:, [0, 2, 1]]}

    data = poses(tmp_path, flip_idx=[0, 2, 1])
    batches = [load(stoker.DetectionLoader, data, targets=["keypoints"], transform=step) for step in (careful, mirror)]
    np.testing.assert_array_equal(*(batch["keypoints"] for batch in batches))


def test_a_pose_whose_sides_cannot_be_told_is_not_mirrored_by_a_function(tmp_path):
    with pytest.warns(DataWarning, match="sides cannot be told"):
        mirrored = load(stoker.DetectionLoader, poses(tmp_path), targets=["keypoints"], transform=mirror)
    plain = load(stoker.DetectionLoader, tmp_path, targets=["keypoints"], transform=v2.Identity())
    np.testing.assert_array_equal(mirrored["images"], plain["images"])
    np.testing.assert_allclose(mirrored["keypoints"], plain["keypoints"], atol=1)


@pytest.mark.parametrize("ignore_index", [255, -100])
@pytest.mark.parametrize("name", [name for name in OPTIONS if "container" not in name])
def test_class_maps_lie_on_their_pixels_and_the_outside_is_ignored(tmp_path, name, ignore_index):
    image = filled(HOOK, TURNED)
    classes = np.uint8(image[..., 0] > 127) + 2 * np.uint8(image[..., 1] > 127)
    image[..., 2] = 255
    image[0, 0] = 0
    batch = load(
        stoker.SegmentationLoader,
        write_pairs(tmp_path, [(image, classes)] * 4),
        ignore_index=ignore_index,
        **OPTIONS[name],
    )
    seen = batch["images"] > 127
    expected = np.where(seen[..., 2], seen[..., 0] + 2 * seen[..., 1], ignore_index)
    assert set(np.unique(batch["masks"])) <= {0, 1, 2, ignore_index}
    assert (batch["masks"] == expected).mean() > 0.975


def test_boxes_and_pixels_are_the_librarys_and_results_of_several_sizes_are_padded(outlines):
    from torchvision import tv_tensors

    steps = [v2.RandomRotation((30, 30)), v2.CenterCrop((60, 50)), v2.SanitizeBoundingBoxes(30), v2.ToImage()]
    transform = v2.Compose([*steps, v2.ToDtype(torch.float32, True), v2.Normalize([0.5] * 3, [0.25] * 3)])
    batch = load(stoker.DetectionLoader, outlines, transform=transform, channels_last=False, size_multiple=32)
    plain = load(stoker.DetectionLoader, outlines, transform=v2.ToImage(), channels_last=False)
    boxes = tv_tensors.BoundingBoxes(plain["boxes"][0], format="XYXY", canvas_size=(90, 120))
    image, target = transform(tv_tensors.Image(plain["images"][0]), {"boxes": boxes, "labels": torch.tensor([0, 1])})
    assert batch["labels"][0].tolist() == target["labels"].tolist() == [0]
    np.testing.assert_allclose(batch["boxes"][0], target["boxes"].numpy(), atol=0.01)
    assert np.abs(batch["images"][0] - np.pad(image, [(0, 0), (0, 4), (0, 14)])).mean() < 0.005
    assert batch["pixel_mask"][0].sum() == 60 * 50


def test_a_function_may_drop_add_and_rename_instances(outlines):
    def dropping(image, target):
        return image, {"boxes": target["boxes"][1:], "labels": target["labels"][1:] + 5}

    def adding(image, target):
        return image, target | {
            "boxes": torch.cat([target["boxes"], torch.tensor([[1, 2, 3, 400]])]),
            "labels": torch.tensor([0, 1, 0]),
        }

    batch = load(stoker.DetectionLoader, outlines, transform=dropping, targets=["masks"])
    assert (batch["labels"][1].tolist(), batch["instances"][1].tolist()) == ([6], [3])
    assert (batch["masks"][1][0] == (batch["images"][1][..., 1] > 127)).mean() > 0.99
    assert load(stoker.DetectionLoader, outlines, transform=adding)["boxes"][0][2].tolist() == [1, 2, 3, 90]
    with pytest.raises(ArgumentError, match=r"(?s)3 boxes .* masks of the shape \(2, 90, 120\).*0000\.png"):
        load(stoker.DetectionLoader, outlines, transform=adding, targets=["masks"])


def unwrapped(image, target):
    """Any arithmetic on `tv_tensors` gives plain tensors."""
    return image, {key: value + 0 for key, value in target.items()} if isinstance(target, dict) else target + 0


@pytest.mark.parametrize("step", [unwrapped, v2.ToPureTensor(), v2.ConvertBoundingBoxFormat("CXCYWH")])
@pytest.mark.parametrize("flip", [mirror, v2.RandomHorizontalFlip(1)])
def test_labels_follow_later_steps_whatever_their_type_has_become(outlines, tmp_path, step, flip):
    pairs = write_pairs(tmp_path, [(filled(HOOK), np.uint8(filled(HOOK)[..., 0] > 127))] * 4)
    for kind, data, options, keys in [
        (stoker.DetectionLoader, outlines, {"targets": ["masks"]}, ["boxes", "masks"]),
        (stoker.SegmentationLoader, pairs, {}, ["masks"]),
    ]:
        ours, expected = (
            load(kind, data, transform=v2.Compose(steps), **options)
            for steps in ([step, flip, v2.ToPureTensor(), nothing], [nothing, mirror])
        )
        for key in keys:
            np.testing.assert_allclose(ours[key], expected[key], atol=1e-3)


def test_boxes_follow_later_steps_after_a_function_has_resized_the_image(outlines):
    def halve(image, target):
        target["boxes"] /= 2
        return image.reduce(2), target

    ours, expected = (
        load(stoker.DetectionLoader, outlines, transform=v2.Compose([step, mirror])) for step in (halve, v2.Resize(45))
    )
    np.testing.assert_allclose(ours["boxes"], expected["boxes"], atol=1e-3)


@pytest.mark.parametrize("keeps_the_rest", [False, True])
def test_a_function_may_sort_instances(outlines, keeps_the_rest):
    def sort(image, target):
        return image, (target if keeps_the_rest else {}) | {key: target[key].flip(0) for key in ("boxes", "labels")}

    batch = load(stoker.DetectionLoader, outlines, transform=sort)
    assert (batch["labels"][1].tolist(), batch["instances"][1].tolist()) == ([1, 0], [3, 2])


def test_a_target_that_is_none_of_the_loaders_is_refused(outlines, tmp_path):
    pairs = write_pairs(tmp_path, [(filled(HOOK), np.uint8(filled(HOOK)[..., 0] > 127))] * 4)
    for kind, data, change, message in [
        (stoker.DetectionLoader, outlines, lambda target: target["boxes"], "must be a dict with boxes"),
        (stoker.DetectionLoader, outlines, lambda target: target | {"labels": target["labels"] / 2}, "value 0.5"),
        (stoker.SegmentationLoader, pairs, lambda target: {"mask": target}, "must be a class map"),
        (stoker.SegmentationLoader, pairs, lambda target: target / 255, "class map with the value 0.0039"),
    ]:
        with pytest.raises((ArgumentError, ArgumentTypeError), match=rf"(?s){message}.*0000\.png"):
            load(kind, data, transform=lambda image, target, change=change: (image, change(target)))


def test_an_augmenter_that_resizes_the_image_alone_is_refused(outlines):
    halve = iaa.Lambda(lambda images, *_: [image[::2, ::2] for image in images])
    with pytest.raises(ArgumentError, match=r"(?s)image of \(45, 60\), but left its labels.*step Lambda"):
        load(stoker.DetectionLoader, outlines, augment=halve, size=64)
    followed = iaa.Sequential([iaa.Lambda(), iaa.MaxPooling(2, keep_size=False), iaa.Crop(px=3), iaa.Lambda()])
    assert len(load(stoker.DetectionLoader, outlines, augment=followed, size=64)["boxes"][0]) == 2


class Preset:
    def __init__(self, *steps):
        self.transforms = v1.Compose(steps)

    def __call__(self, image):
        return self.transforms(image)


def test_a_class_may_hold_a_compose_that_moves_no_pixel(outlines):
    inverted, plain = (
        load(stoker.DetectionLoader, outlines, transform=step) for step in (Preset(v1.RandomInvert(1)), Preset())
    )
    np.testing.assert_array_equal(inverted["images"], 255 - plain["images"])


def test_a_function_of_the_image_alone_needs_no_torch(tmp_path):
    code = """
        import sys, stoker
        (batch,) = stoker.DetectionLoader(sys.argv[1], batch_size=4, size=32, augment=lambda image: image)
        print(batch["labels"][0], "torch" in sys.modules)
    """
    assert run_python(code, shapes(tmp_path)) == "[0 1] False"


@pytest.mark.parametrize(
    "step",
    [
        v1.ElasticTransform(),
        lambda image: image.reduce(2),
        ImageOps.mirror,
        Preset(v1.RandomHorizontalFlip()),
        v1.Lambda(v1.functional.hflip),
        partial(v2.functional.rotate, angle=9),
    ],
)
def test_a_step_that_would_leave_the_labels_behind_is_refused(outlines, step):
    with pytest.raises(ArgumentError, match="its labels cannot follow"):
        load(stoker.DetectionLoader, outlines, transform=step)


@pytest.mark.parametrize(
    "augment", [v2.RandomVerticalFlip(1), lambda image, target: v2.RandomVerticalFlip(1)(image, target)]
)
def test_a_recipes_own_steps_follow_a_users(outlines, augment):
    (ours,), (expected,) = (
        stoker.recipes.detr(outlines, mode="val", batch_size=4, short_side=45, augment=each)
        for each in (augment, iaa.Flipud(1))
    )
    torch.testing.assert_close(ours["pixel_values"], expected["pixel_values"], atol=0.04, rtol=0)
    torch.testing.assert_close(ours["labels"][0]["boxes"], expected["labels"][0]["boxes"])
