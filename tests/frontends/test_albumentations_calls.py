"""A compiled transform of Albumentations takes, gives and refuses what the original does."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import albumentations as A
import cv2
import numpy as np
import pytest
import torch

import stoker
from originals import scene

IMAGE = scene(60, 80)
MASK = (IMAGE[..., 0] // 40).astype(np.uint8)
EDGES = np.array(
    [[8.5, 6.25, 40.5, 36.5], [50.25, 30.5, 79.5, 58.25], [0.5, 0.5, 9.25, 5.5], [30.5, 20.5, 34.25, 50.5]]
)
CENTRES, SIDES = (EDGES[:, :2] + EDGES[:, 2:]) / 2, EDGES[:, 2:] - EDGES[:, :2]
BOXES = {
    "pascal_voc": EDGES,
    "coco": np.hstack([EDGES[:, :2], SIDES]),
    "yolo": np.hstack([CENTRES, SIDES]) / [80, 60, 80, 60],
    "albumentations": EDGES / [80, 60, 80, 60],
}


def unchanged(value, **_):
    return value


def in_python():
    return A.Lambda(image=unchanged, mask=unchanged, bboxes=unchanged, keypoints=unchanged)


def moves(python_at=None):
    steps = [A.HorizontalFlip(p=1), A.Crop(6, 7, 66, 55), A.Pad(3), A.VerticalFlip(p=1)]
    return steps if python_at is None else [*steps[:python_at], in_python(), *steps[python_at:]]


class Brighter(A.ImageOnlyTransform):
    def apply(self, image, **_):
        return image // 2 + self.py_random.randint(0, 100)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = ([each[key] for key in theirs] for each in (ours, theirs))
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif np.asarray(theirs).dtype.kind == "f":
        np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), atol=1e-4, strict=True)
    else:
        np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs), strict=True)


def compare(make, native=True, **data):
    compiled, before = stoker.compile(make()), pickle.loads(pickle.dumps(data))
    ours = compiled(**{"image": IMAGE} | data)
    assert_same(data, before)
    assert_same(ours, make()(**{"image": IMAGE} | data))
    assert compiled.native == native, compiled.explain()
    return ours


@pytest.mark.parametrize("python_at", [None, 0, 2, 4])
@pytest.mark.parametrize("kind", [np.asarray, np.ndarray.tolist], ids=["array", "list"])
@pytest.mark.parametrize("name", BOXES)
def test_boxes_in_every_format_with_further_columns(name, kind, python_at):
    boxes = kind(np.column_stack([BOXES[name], [7, 8, 9, 10]]))
    result = compare(lambda: A.Compose(moves(python_at), A.BboxParams(name)), python_at is None, bboxes=boxes)
    assert [box[4] for box in result["bboxes"]] == [7, 8, 10]


@pytest.mark.parametrize("python_at", [None, 3])
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, "abd"),
        ({"min_area": 200}, "ab"),
        ({"min_visibility": 0.8}, "ad"),
        ({"min_width": 5}, "ab"),
        ({"min_height": 26}, "ad"),
        ({"max_accept_ratio": 3}, "ab"),
        ({"min_area": 10**6}, ""),
        ({"min_visibility": 0.8, "check_each_transform": False}, "abd"),
    ],
    ids=str,
)
def test_boxes_are_filtered_with_their_labels(options, kept, python_at):
    params = A.BboxParams("pascal_voc", ["names"], **options)
    result = compare(lambda: A.Compose(moves(python_at), params), python_at is None, bboxes=EDGES, names=list("abcd"))
    assert result["names"] == list(kept)


@pytest.mark.parametrize(
    "labels",
    [
        [1, 2, 3, 4],
        (0.5, 1, 2, 3),
        list(np.arange(4)),
        np.arange(4, dtype=np.int16),
        np.array(list("abcd")),
        [1, "b", 3, 4],
    ],
    ids=repr,
)
def test_labels_keep_the_types_that_the_library_gives_them(labels):
    compare(lambda: A.Compose(moves(), A.BboxParams("coco", ["labels"])), bboxes=BOXES["coco"].tolist(), labels=labels)


@pytest.mark.parametrize("boxes", [[], np.zeros((0, 4)), np.zeros(0)], ids=repr)
def test_no_boxes(boxes):
    compare(lambda: A.Compose(moves(), A.BboxParams("yolo", ["labels"])), bboxes=boxes, labels=[])


@pytest.mark.parametrize(
    "options", [{"clip": True}, {"filter_invalid_bboxes": True}, {"clip": True, "filter_invalid_bboxes": True}]
)
def test_boxes_that_are_mended_on_the_way_in(options):
    boxes = [[-9, 4, 50, 70], [5, 5, 30, 30], *[[40, 40, 30, 50]] * ("filter_invalid_bboxes" in options)]
    compare(lambda: A.Compose(moves(), A.BboxParams("pascal_voc", **options)), bboxes=boxes)


@pytest.mark.parametrize("python_at", [None, 1])
@pytest.mark.parametrize("removes", [True, False])
@pytest.mark.parametrize("name", ["xy", "yx", "xyz", "xya", "xysa"])
def test_keypoints_in_every_format(name, removes, python_at):
    points = [[3, 4, 30, 2, 1], [40.5, 20.25, 200, 3, 2], [59, 58, 10, 4, 0]]
    params, native = A.KeypointParams(name, ["names"], removes), python_at is None and "a" not in name
    compare(lambda: A.Compose(moves(python_at), None, params), native, keypoints=points, names=list("abc"))


@pytest.mark.parametrize("last", [[], [A.ToTensorV2()], [A.ToTensorV2(transpose_mask=True)]], ids=str)
@pytest.mark.parametrize("python_at", [None, 2])
def test_masks_and_additional_targets(python_at, last):
    added = {"right": "image", "depth": "mask", "layers": "masks", "others": "bboxes"}
    deep = np.dstack([MASK, MASK + 1]).astype(np.int32)
    for masks in ([MASK, MASK * 2], np.stack([deep, deep + 5]), []):
        compare(
            lambda: A.Compose([*moves(python_at), *last], A.BboxParams("pascal_voc"), additional_targets=added),
            python_at is None,
            **{"mask": deep, "masks": masks, "right": IMAGE[::-1], "depth": MASK / np.float32(3), "id": "kept"},
            **{"layers": np.stack([MASK] * 3), "bboxes": EDGES, "others": EDGES[1:]},
        )


def test_additional_images_get_the_same_draws():
    steps = [A.RandomResizedCrop((30, 30)), A.ColorJitter(p=1), A.GaussNoise(p=1), A.ElasticTransform(50, 3, p=1)]
    result = stoker.compile(A.Compose(steps, additional_targets={"twin": "image"}))(image=IMAGE, twin=IMAGE.copy())
    np.testing.assert_array_equal(result["image"], result["twin"])


@pytest.mark.parametrize("name", ["GridDistortion(5, (0.2, 0.2), p=1)", "OpticalDistortion((0.5, 0.5), p=1)"])
def test_labels_under_a_distortion_are_within_the_librarys_own_rounding(name):
    def make():
        return A.Compose([eval(name, vars(A))], A.BboxParams("pascal_voc"), A.KeypointParams("xy"))

    ours, theirs = (each(image=IMAGE, bboxes=EDGES, keypoints=CENTRES) for each in (stoker.compile(make()), make()))
    for key in ("bboxes", "keypoints"):
        np.testing.assert_allclose(ours[key], theirs[key], atol=2)


@pytest.mark.parametrize(
    ("make", "data", "reason"),
    [
        (lambda: A.Resize(30, 30, cv2.INTER_LANCZOS4), {}, "interpolation 4"),
        (lambda: A.Normalize(normalization="min_max"), {}, "own statistics"),
        (lambda: A.InvertImg(p=1), {"image": IMAGE / np.float32(255)}, "native on uint8"),
        (lambda: A.HorizontalFlip(p=1), {"image": IMAGE.astype(np.uint16)}, "holds uint16"),
        (lambda: A.HorizontalFlip(p=1e-9), {"force_apply": True}, "force_apply"),
        (lambda: A.HorizontalFlip(p=1), {"bboxes": BOXES["albumentations"]}, "gets bboxes"),
        (lambda: A.Compose(moves()), {"images": [IMAGE, IMAGE]}, "gets images"),
        (lambda: A.Compose(moves(), is_check_shapes=False), {"mask": np.tile(MASK, 2)}, "image's size"),
        (lambda: A.Compose([A.Pad(50, border_mode=4)], A.BboxParams("pascal_voc")), {"bboxes": EDGES}, "mirrors"),
        (lambda: A.Compose([A.OneOf([in_python()], p=1)]), {}, "it holds Lambda"),
        (lambda: A.Compose([A.NoOp(p=0)], save_applied_params=True), {}, "records"),
        (lambda: A.Compose([A.ToTensorV2(), in_python()]), {"mask": MASK}, "gets a tensor"),
    ],
)
def test_what_is_not_understood_runs_as_it_is(make, data, reason):
    compare(make, False, **data)
    compiled = stoker.compile(make())
    compiled(**{"image": IMAGE} | data)
    assert reason in compiled.explain()


def test_a_compose_within_a_bare_container_keeps_its_params():
    compare(lambda: A.OneOf([A.Compose(moves(), A.BboxParams("coco", min_area=200))], p=1), False, bboxes=BOXES["coco"])


def test_a_transform_may_stand_in_two_composes():
    flip = A.HorizontalFlip(p=1)
    with_angles = A.Compose([flip], keypoint_params=A.KeypointParams("xya"))
    A.Compose([flip], keypoint_params=A.KeypointParams("xy"), additional_targets={"twin": "image"})
    compare(lambda: with_angles, False, keypoints=[[3, 4, 30]])
    compare(lambda: with_angles, False, twin=IMAGE)


def test_a_replay_is_recorded():
    result = stoker.compile(A.ReplayCompose([A.RandomCrop(9, 9), A.HorizontalFlip()]))(image=IMAGE)
    np.testing.assert_array_equal(A.ReplayCompose.replay(result["replay"], image=IMAGE)["image"], result["image"])


def test_an_unknown_argument_and_another_version_run_in_python(monkeypatch):
    flip = A.HorizontalFlip(p=1)
    flip.label_mapping = {}
    assert "label_mapping is not understood" in stoker.compile(flip).explain()
    monkeypatch.setattr(A, "__version__", "2.1.0")
    compare(lambda: A.Compose([A.RandomCrop(30, 30)], A.BboxParams("coco"), seed=3), False, bboxes=BOXES["coco"])


def test_native_says_what_holds_for_the_labels_that_the_compose_expects():
    steps = [A.PadIfNeeded(99, 99, border_mode=cv2.BORDER_REFLECT_101)]
    assert stoker.compile(A.Compose(steps)).native
    assert not stoker.compile(A.Compose(steps, A.BboxParams("coco"))).native


@pytest.mark.parametrize(
    ("arguments", "data"),
    [
        ((IMAGE,), {}),
        ((), {"image": IMAGE.tolist()}),
        ((), {"image": IMAGE[:20]}),
        ((), {"image": None}),
        ((), {"mask": MASK[1:]}),
        ((), {"masks": [MASK, MASK[1:]]}),
        ((), {"bboxes": [[1, 2, 99, 30]], "labels": [1]}),
        ((), {"bboxes": [[9, 2, 3, 30]], "labels": [1]}),
        ((), {"bboxes": [[1, 2, np.nan, 30]], "labels": [1]}),
        ((), {"bboxes": [[1, 2, 3], [1, 2, 3, 4]], "labels": [1, 2]}),
        ((), {"bboxes": [["a", 2, 3, 4]], "labels": [1]}),
        ((), {"bboxes": EDGES, "labels": [1]}),
        ((), {"keypoints": [[80, 3]]}),
        ((), {"unknown": 1}),
        ((), {"force_apply": "yes"}),
    ],
)
def test_bad_input_raises_what_the_library_raises(arguments, data):
    def make():
        return A.Compose(
            [A.RandomCrop(30, 30)], A.BboxParams("pascal_voc", ["labels"]), A.KeypointParams("xy"), strict=True
        )

    errors = []
    for transform in (make(), stoker.compile(make())):
        with pytest.raises(Exception) as caught:  # noqa: PT011
            transform(*arguments, **{"image": IMAGE, "bboxes": [], "labels": []} | data)
        errors.append(caught.type)
    assert errors[0] is errors[1]


def random_steps(**options):
    return A.Compose([A.RandomCrop(20, 20), Brighter(p=1), A.Rotate(p=1)], **options)


def sums(transform, count=4):
    return [int(transform(image=IMAGE)["image"].sum()) for _ in range(count)]


def test_a_seed_repeats_native_steps_and_those_in_python():
    compiled = stoker.compile(random_steps(seed=5))
    first = sums(compiled)
    assert len(set(first)) == 4
    assert first == sums(stoker.compile(random_steps(seed=5))) != sums(stoker.compile(random_steps(seed=6)))
    compiled.set_random_seed(5)
    assert sums(compiled, 2) + sums(pickle.loads(pickle.dumps(compiled)), 2) == first
    assert sums(stoker.compile(random_steps())) != sums(stoker.compile(random_steps()))


class Sums(torch.utils.data.Dataset):
    def __init__(self):
        self.transform = stoker.compile(random_steps(seed=1))

    def __len__(self):
        return 4

    def __getitem__(self, _):
        return sums(self.transform, 1)[0]


def test_workers_draw_differently_in_each_epoch():
    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(Sums(), batch_size=None, num_workers=2, multiprocessing_context="fork")
    assert len({*loader, *loader}) == 8


def test_threads_do_not_see_each_others_samples():
    barrier = threading.Barrier(2, timeout=20)

    def meet(image, **_):
        barrier.wait()
        return image

    compiled = stoker.compile(A.Compose([A.Lambda(image=meet), A.NoOp()], A.BboxParams("pascal_voc", ["labels"])))
    with ThreadPoolExecutor(2) as pool:
        as_lists = pool.submit(compiled, image=IMAGE, bboxes=EDGES.tolist(), labels=list("abcd"))
        as_arrays = pool.submit(compiled, image=IMAGE, bboxes=EDGES, labels=np.arange(4))
        assert (type(as_lists.result()["bboxes"]), as_lists.result()["labels"]) == (list, list("abcd"))
        assert (type(as_arrays.result()["bboxes"]), as_arrays.result()["labels"].tolist()) == (np.ndarray, [0, 1, 2, 3])
