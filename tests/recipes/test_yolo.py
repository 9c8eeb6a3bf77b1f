"""YOLO's recipe by itself: every target stays on its pixels, and no batch depends on how the work is done."""

import json
import pickle
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from PIL import Image

import stoker
from shapes import COLOURS, TASKS, write_shapes
from stoker.errors import ArgumentError, DataWarning
from support import encode, run_python, smooth

SIZE = 128
TRUE_COLOURS = {"hsv_h": 0, "hsv_s": 0, "hsv_v": 0}
VARIANTS = {
    "default": {},
    "one image": {"mosaic": 0},
    "turned": {"degrees": 40, "shear": 5, "flipud": 0.5},
    "tilted": {"perspective": 0.001},
    "small": {"scale": (0.35, 0.45)},
    "cutmix": {"cutmix": 1},
    "rect": {"rect": True},
    "val": {"mode": "val"},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return {task: write_shapes(tmp_path_factory.mktemp(task), task, 24, 10) for task in TASKS}


@pytest.fixture
def make(data):
    defaults = {"imgsz": SIZE, "batch_size": 8, "seed": 1, "tensors": False}
    return lambda task="detect", **options: stoker.recipes.yolo(data[task], task=task, **defaults | options)


def coloured(image, label):
    """The pixels that are nearer to this class's colour than to the grey around it."""
    return image[label].astype(int) - np.delete(image, label, 0).max(0) > 90


def images_of(loader):
    """Each image, and the rows of its instances."""
    for batch in loader:
        for number, image in enumerate(batch["img"]):
            rows = batch["batch_idx"] == number
            yield (
                image,
                {key: batch[key][rows] for key in ("cls", "bboxes", "keypoints") if key in batch},
                batch,
                number,
            )


@pytest.mark.parametrize("options", VARIANTS.values(), ids=VARIANTS)
@pytest.mark.parametrize("task", ["detect", "obb"])
def test_boxes_hold_their_shapes(make, task, options):
    inside = everywhere = filled = boxed = 0
    for image, rows, *_ in images_of(make(task, **TRUE_COLOURS, **options)):
        y, x = np.indices(image.shape[1:]) + 0.5
        covered = np.zeros((3, *x.shape), bool)
        for (label,), box in zip(rows["cls"].astype(int), rows["bboxes"], strict=True):
            middle_x, middle_y, width, height = box[:4] * np.tile(image.shape[:0:-1], 2)
            cos, sin = (np.cos(box[4]), np.sin(box[4])) if task == "obb" else (1, 0)
            along, across = (x - middle_x) * cos + (y - middle_y) * sin, (y - middle_y) * cos - (x - middle_x) * sin
            covered[label] |= (abs(along) < width / 2 + 1.5) & (abs(across) < height / 2 + 1.5)
            within = (abs(along) < width / 2) & (abs(across) < height / 2)
            filled, boxed = filled + (coloured(image, label) & within).sum(), boxed + within.sum()
            assert task == "detect" or (width >= height * 0.8 and -np.pi / 4 <= box[4] <= 3 * np.pi / 4)
        for label in range(3):
            inside += (coloured(image, label) & covered[label]).sum()
            everywhere += coloured(image, label).sum()
    assert inside / everywhere > 0.985
    assert filled / boxed > (0.7 if task == "obb" else 0.35)


@pytest.mark.parametrize("overlap", [True, False])
@pytest.mark.parametrize(
    "options",
    [*VARIANTS.values(), {"copy_paste": 1}, {"copy_paste": 1, "copy_paste_mode": "mixup"}],
    ids=[*VARIANTS, "pasted mirror", "pasted other"],
)
def test_masks_cover_their_shapes(make, overlap, options):
    common = either = 0
    for image, rows, batch, number in images_of(
        make("segment", **TRUE_COLOURS, **options, mask_ratio=1, overlap_mask=overlap)
    ):
        labels = rows["cls"][:, 0]
        masks = (
            batch["masks"][number] == np.arange(1, len(labels) + 1)[:, None, None]
            if overlap
            else batch["masks"][batch["batch_idx"] == number] > 0
        )
        for label in range(3):
            mask = masks[labels == label].any(axis=0)
            common, either = (
                common + (mask & coloured(image, label)).sum(),
                either + (mask | coloured(image, label)).sum(),
            )
            assert not overlap or (batch["sem_masks"][number][mask] == label).all()
    assert common / either > (0.75 if "scale" in options else 0.85)


def test_pasting_and_mixup_add_instances(make):
    def count(**options):
        return sum(len(batch["cls"]) for batch in make("segment", **options))

    assert min(count(mixup=1), count(copy_paste=1), count(copy_paste=1, copy_paste_mode="mixup")) > 1.3 * count()


@pytest.mark.parametrize("options", VARIANTS.values(), ids=VARIANTS)
def test_keypoints_lie_on_their_shapes_with_left_on_the_left(make, options):
    seen = whole = 0
    for image, rows, *_ in images_of(make("pose", **TRUE_COLOURS, **options)):
        for (label,), points in zip(rows["cls"].astype(int), rows["keypoints"], strict=True):
            assert ((points[:, :2] >= 0) & (points[:, :2] <= 1)).all()
            x, y = np.minimum(points[0, :2] * image.shape[:0:-1], np.array(image.shape[:0:-1]) - 1).astype(int)
            if points[:, 2].all():
                seen, whole = seen + coloured(image, label)[y, x], whole + 1
                assert "flipud" in options or points[1, 0] < points[2, 0]
    assert seen >= 0.97 * whole > 0


def test_a_pose_set_whose_sides_cannot_be_told_is_never_mirrored(tmp_path):
    data = write_shapes(tmp_path, "pose", 8, flip_idx=None)
    with pytest.warns(DataWarning, match="no image is mirrored"):
        loader = stoker.recipes.yolo(data, task="pose", imgsz=64, fliplr=1, flipud=1, seed=0, tensors=False)
    unflipped = stoker.recipes.yolo(data, task="pose", imgsz=64, fliplr=0, seed=0, tensors=False)
    assert_equal(list(loader), list(unflipped))


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 5, "prefetch": 4}, {"cache": "ram"}])
@pytest.mark.parametrize("task", TASKS)
def test_batches_do_not_depend_on_how_the_work_is_done(make, simd, task, options):
    mixes = {"mixup": 0.3, "cutmix": 0.3, "copy_paste": 0.5}
    loader = make(task, **mixes, **options)
    found = [*loader, *loader]
    stoker.set_simd_level(stoker.simd_levels()[0])
    loader = make(task, **mixes, threads=2)
    assert_equal(found, [*loader, *loader])


@pytest.mark.parametrize(("rank", "world_size"), [(0, 1), (1, 2)])
def test_a_resume_is_exact_also_past_the_window_of_partners(tmp_path, rank, world_size):
    data = write_shapes(tmp_path, "detect", 400, side=16)
    options = {"imgsz": 32, "rank": rank, "world_size": world_size, "tensors": False}
    epoch = iter(loader := stoker.recipes.yolo(data, seed=3, **options))
    list(islice(epoch, 10))
    resumed, pickled = stoker.recipes.yolo(data, **options), pickle.loads(pickle.dumps(loader))
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert_equal([list(resumed), list(pickled)], [list(epoch)] * 2)


@pytest.mark.parametrize("cache", [False, "ram"])
def test_an_image_is_read_once_for_all_the_mosaics_that_show_it(tmp_path, cache):
    """The bytes that the process reads tell it, since each decode reads its file."""
    data = write_shapes(tmp_path, "detect", 400, side=48, suffix=".bmp")
    code = f"""
        import re, sys, stoker
        loader = stoker.recipes.yolo(sys.argv[1], imgsz=32, tensors=False, cache={cache!r}, rank=1, world_size=2)
        for _ in range(3):
            print(re.findall(r"rchar: (\\d+)", open("/proc/self/io").read())[0])
            loader.set_epoch(0)
            list(loader)
    """
    once = sum(file.stat().st_size for file in tmp_path.glob("images/train/*")) / 2
    reads = np.diff(list(map(int, run_python(code, data).split()))) / once
    assert_allclose(reads, [1, 0 if cache else 1], atol=0.15)


def test_validation_groups_by_aspect_and_says_how_to_map_back(make, data):
    annotations, batches = stoker.scan(data["detect"], split="val"), list(make(mode="val", batch_size=3))
    aspects = [height / width for batch in batches for height, width in batch["ori_shape"]]
    assert (len(aspects), aspects) == (10, sorted(aspects))
    assert len({batch["img"].shape for batch in batches}) > 2
    for _, rows, batch, number in images_of(batches):
        (gain_y, gain_x), padding = batch["ratio_pad"][number]
        middles = (rows["bboxes"][:, :2] * batch["img"].shape[:1:-1] - padding) / (gain_x, gain_y)
        expected = annotations[batch["indices"][number]]
        assert batch["im_file"][number] == expected["filename"]
        assert_allclose(middles, expected["gt_bboxes"].reshape(-1, 2, 2).mean(axis=1), atol=1e-3)


def test_closing_the_mosaic_and_assigning_take_effect_with_the_next_epoch(make):
    loader, plain = make(mixup=0.5), make(mosaic=0, fliplr=0)
    list(loader), list(plain)
    loader.close_mosaic()
    loader.fliplr = 0
    assert_equal(list(loader), list(plain))


def test_classes_fraction_and_repeated_rows(make, data, tmp_path):
    def labels(loader):
        return np.concatenate([batch["cls"][:, 0] for batch in loader]).tolist()

    every = labels(make(mode="val"))
    assert labels(make(mode="val", classes=[0, 2])) == [label for label in every if label != 1]
    assert labels(make(mode="val", classes=2, single_cls=True)) == [0] * every.count(2)
    assert [len(next(iter(make(fraction=part, batch_size=99)))["img"]) for part in (0.5, 5)] == [12, 5]
    description, file = write_shapes(tmp_path, "detect", 1), tmp_path / "labels/train/0000.txt"
    count = len(file.read_text().splitlines())
    file.write_text(file.read_text() * 2)
    assert len(labels(stoker.recipes.yolo(description, mode="val", tensors=False))) == count


@pytest.mark.parametrize("mode", ["train", "val"])
def test_a_bad_image_is_replaced_and_shows_in_no_mosaic(tmp_path, mode):
    description = write_shapes(tmp_path, "detect", 9)
    loader = stoker.recipes.yolo(description, mode=mode, imgsz=64, batch_size=2, tensors=False)
    (tmp_path / "images/train/0003.png").write_bytes(b"broken")
    with pytest.warns(DataWarning, match="0003.png"):
        assert sum(batch["valid"].sum() for batch in loader) == 8


@pytest.mark.parametrize("orientation", [1, 6])
def test_boxes_stay_on_a_large_photograph_that_is_decoded_small(tmp_path, orientation):
    for part in ("images", "labels"):
        (tmp_path / part).mkdir()
    pixels = smooth(601, 1003) // 8
    pixels[300:500, 700:1000] = COLOURS[0]
    (tmp_path / "images/a.jpg").write_bytes(encode(np.rot90(pixels, orientation == 6), "JPEG", orientation))
    (tmp_path / "labels/a.txt").write_text(f"0 {850 / 1003} {400 / 601} {300 / 1003} {200 / 601}\n")
    options = {"imgsz": 120, "mosaic": 0, "scale": 0, "translate": 0, "tensors": False, **TRUE_COLOURS}
    (batch,) = stoker.recipes.yolo(tmp_path, **options)
    y, x = np.nonzero(coloured(batch["img"][0], 0))
    assert_allclose(batch["bboxes"][0] * 120, [x.mean() + 0.5, y.mean() + 0.5, np.ptp(x) + 1, np.ptp(y) + 1], atol=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mosiac": 1}, "did you mean mosaic"),
        ({"mode": "test"}, "mode must be train or val"),
        ({"hsv_s": 2}, "hsv_s must be from 0 to 1"),
        ({"scale": (2, 1)}, "the most scale"),
        ({"cache": "disk"}, "cache must be"),
        ({"rect": True, "shuffle": True}, "rect=False"),
        ({"mask_ratio": 500}, "mask_ratio"),
        ({"copy_paste_mode": "mirror"}, "flip or mixup"),
        ({"fraction": 0}, "fraction"),
    ],
)
def test_wrong_arguments_are_named(make, options, words):
    with pytest.raises(ArgumentError, match=words):
        make(**options)


def test_a_scan_without_the_tasks_targets_is_refused(data):
    with pytest.raises(ArgumentError, match="scanned without masks"):
        stoker.recipes.yolo(stoker.scan(data["segment"], split="train"), task="segment")


@pytest.mark.parametrize("task", TASKS)
def test_a_preview_shows_the_first_samples_and_keeps_the_place(make, tmp_path, task):
    loader = make(task, imgsz=126, degrees=30)
    loader.preview(tmp_path / "grid.png", count=1)
    assert loader.state_dict() == make(task, imgsz=126).state_dict()
    batch, cell = next(iter(loader)), np.array(Image.open(tmp_path / "grid.png"))[4:-4, 4:-4]
    is_drawn = (cell != batch["img"][0].transpose(1, 2, 0)).any(axis=2)
    assert 0.01 < is_drawn.mean() < 0.6
    if task == "detect":
        x, y, width, _ = batch["bboxes"][0] * 126
        assert is_drawn[int(y), int(x - width / 2) + 1]
