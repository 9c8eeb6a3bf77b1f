"""`ClassificationLoader` with users' transforms."""

import gc
import io
import os
import signal
import threading
import time
import weakref

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import transforms as T

import stoker
import stoker.imgaug.augmenters as iaa
from originals import scene
from stoker.errors import ArgumentError, ArgumentTypeError
from support import encode, run_python

LAST = [T.ToTensor(), T.Normalize((0.5, 0.4, 0.3), (0.25, 0.25, 0.25))]
#: One level after `LAST`.
LEVEL = 1 / 255 / 0.25


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    files = [
        encode(scene(90, 140), "JPEG", quality=95),
        encode(scene(133, 77, 1), "JPEG", orientation=6),
        encode(scene(700, 900, 2), "JPEG"),
        encode(scene(64, 64, 3)),
        encode(scene(80, 100, 4)[..., 0], "JPEG"),
        encode(scene(75, 120, 5), "JPEG", orientation=3),
    ]
    for number, content in enumerate(files):
        (folder / "ab"[number // 3]).mkdir(exist_ok=True)
        (folder / "ab"[number // 3] / f"{number}.jpg").write_bytes(content)
    return folder


def loader(folder, transform, **options):
    return stoker.ClassificationLoader(folder, **{"batch_size": 6, "transform": transform, "seed": 1} | options)


def by_the_original(folder, transform):
    images = [ImageOps.exif_transpose(Image.open(io.BytesIO(file.read_bytes()))) for file in sorted(folder.glob("*/*"))]
    return np.stack([np.asarray(transform(image.convert("RGB"))) for image in images])


@pytest.mark.parametrize(
    ("steps", "levels"),
    [
        ([T.Resize(40, T.InterpolationMode.BICUBIC), T.CenterCrop(32), *LAST], 0.7),
        ([T.CenterCrop(60), T.Resize((20, 30)), T.RandomHorizontalFlip(1), *LAST], 0.7),
        ([T.CenterCrop(50), *LAST], 1e-3),
        ([T.Pad(3), T.CenterCrop(70), *LAST], 1e-3),
        ([T.CenterCrop(50), ImageOps.invert, T.RandomVerticalFlip(1), *LAST], 1e-3),
        ([ImageOps.mirror, T.CenterCrop(50), *LAST, lambda image: image.flip(0)], 1e-3),
        ([T.CenterCrop(50), *LAST, lambda image: -image, T.Pad(2), lambda image: image * 2, LAST[1]], 1e-3),
        ([T.ToTensor(), T.Resize((30, 30)), LAST[1]], 0.7),
        ([T.CenterCrop(50), T.Grayscale(), T.ToTensor()], 1e-3),
        ([T.CenterCrop(50), T.PILToTensor()], 0),
        ([T.CenterCrop(50)], 0),
        ([T.FiveCrop(20), lambda crops: torch.stack([T.ToTensor()(crop) for crop in crops])], 0),
    ],
)
def test_batches_are_what_the_transform_makes_of_the_files(folder, steps, levels):
    (batch,), expected = loader(folder, T.Compose(steps)), by_the_original(folder, T.Compose(steps))
    assert (batch["images"].shape, batch["images"].dtype) == (expected.shape, expected.dtype)
    assert np.abs(batch["images"] - expected.astype(float)).reshape(6, -1).mean(axis=1).max() <= levels * LEVEL
    assert batch["labels"].tolist() == [0, 0, 0, 1, 1, 1]


def test_dtype_and_channels_last_still_apply(folder):
    transform = T.Compose([T.CenterCrop(50), *LAST])
    (plain,), (other,) = loader(folder, transform), loader(folder, transform, dtype="float16", channels_last=True)
    np.testing.assert_array_equal(other["images"], plain["images"].transpose(0, 2, 3, 1).astype(np.float16))


def test_views_come_in_a_list_and_draw_apart(folder):
    small, fixed = T.Compose([T.RandomResizedCrop(16), *LAST]), T.Compose([T.CenterCrop(40), *LAST])
    (batch,) = loader(folder, [fixed, small, small, lambda image: [fixed(image), small(image)]]).to_torch()
    assert [view.shape[2] for view in batch["images"]] == [40, 16, 16, 40, 16]
    torch.testing.assert_close(batch["images"][0], batch["images"][3])
    assert not torch.equal(batch["images"][1], batch["images"][2])


def turned(image, rng):
    return image.rotate(rng.uniform(0, 90))


def test_a_step_that_changes_nothing_changes_no_draw_and_threads_do_not_matter(folder):
    def batches(step, threads):
        steps = [T.RandomResizedCrop(16), step, T.ColorJitter(0.5), turned, T.RandomRotation(9), *LAST]
        made = loader(folder, T.Compose(steps), threads=threads)
        return [batch["images"] for _ in range(2) for batch in made]

    np.testing.assert_array_equal(first := batches(T.Pad(0), 1), batches(lambda image: image, 3))
    assert not np.array_equal(*first)


@pytest.mark.parametrize(
    "augment", [T.RandomInvert(1), ImageOps.invert, iaa.Lambda(lambda images, *_: [255 - images[0]])]
)
def test_augment_works_within_the_loaders_framing(folder, augment):
    options = {"size": 20, "train": True, "dtype": "uint8"}
    (plain,), (inverted,) = loader(folder, None, **options), loader(folder, None, augment=augment, **options)
    np.testing.assert_array_equal(inverted["images"], 255 - plain["images"])


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_interpolation_is_pillows(folder, interpolation):
    (batch,) = loader(folder, None, size=32, crop_fraction=0.8, interpolation=interpolation, dtype="uint8")
    steps = [T.Resize(40, T.InterpolationMode(interpolation)), T.CenterCrop(32), T.PILToTensor()]
    assert np.abs(batch["images"] - by_the_original(folder, T.Compose(steps)).astype(float)).mean() < 0.4


def test_an_edit_takes_effect_with_the_next_epoch(folder):
    made = loader(folder, T.Compose([T.CenterCrop(20), T.ToTensor()]))
    made.transform.transforms[0].size = (30, 30)
    assert next(iter(made))["images"].shape[2] == 30
    made.transform = T.CenterCrop(9)
    assert next(iter(made))["images"].shape[2] == 9


def test_steps_run_on_python_threads_and_show_in_the_stats(folder):
    threads = set()

    def slow(image):
        threads.add(threading.current_thread())
        time.sleep(0.02)
        return image

    list(made := loader(folder, T.Compose([T.CenterCrop(9), slow])))
    assert {thread.name for thread in threads} == {"stoker-python"}
    assert made.stats()["stage_seconds"]["python"] >= 6 * 0.02
    del made
    for thread in threads:
        thread.join(20)
    assert not any(thread.is_alive() for thread in threads)


class Mine(Exception):
    pass


@pytest.mark.parametrize(("raised", "seen"), [(Mine, Mine), (OSError, OSError), (StopIteration, RuntimeError)])
def test_an_exception_keeps_its_type_and_comes_in_order_with_the_file(folder, raised, seen):
    def picky(image):
        if min(image.size) in (64, 80):
            raise raised(image.size)
        return image.resize((9, 9))

    batches = iter(loader(folder, picky, batch_size=3, threads=3))
    assert next(batches)["valid"].all()
    for _ in range(2):
        with pytest.raises(seen, match=r"(?s)picky.*b/3\.jpg"):
            next(batches)


def test_a_loader_whose_step_has_failed_is_freed(folder):
    def failing(image):
        raise Mine

    def train():
        batches = iter(loader(folder, failing))
        with pytest.raises(Mine):
            next(batches)
        return weakref.ref(batches)

    left = train()
    gc.collect()
    assert left() is None


def test_a_step_that_gives_the_wrong_shape_is_named(folder):
    def halve(image):
        return image.reduce(2)

    with pytest.raises(ArgumentError, match=r"1\.jpg: after its step halve, .*\[3, 39, 67\].*\[3, 45, 70\].*0\.jpg"):
        list(loader(folder, T.Compose([halve, ImageOps.mirror, *LAST])))
    with pytest.raises(ArgumentTypeError, match=r"(?s)the step <lambda> gave a dict.*0\.jpg"):
        list(loader(folder, lambda image: {"image": image}))
    with pytest.raises(ArgumentTypeError, match="the step ConvertImageDtype gave bfloat16"):
        list(loader(folder, T.Compose([T.ToTensor(), T.ConvertImageDtype(torch.bfloat16)])))
    with pytest.raises(ArgumentError, match="must leave the loader's images uint8"):
        list(loader(folder, None, augment=T.ToTensor()))


@pytest.mark.parametrize("options", [{"size": 64}, {"mean": 0.5}, {"train": True, "flip": 0}, {"augment": T.Pad(1)}])
def test_arguments_whose_place_a_transform_takes_are_refused(folder, options):
    with pytest.raises(ArgumentError, match=f"so {list(options)[-1]} would do nothing"):
        loader(folder, T.Pad(1), **options)


def test_ctrl_c_is_heard_while_a_step_is_stuck(folder):
    released = threading.Event()

    def stuck(image):
        if not released.is_set():
            os.kill(os.getpid(), signal.SIGINT)
        released.wait()
        return image.resize((9, 9))

    batches = iter(loader(folder, stuck, threads=1))
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    released.set()
    assert len(next(batches)["images"]) == 6


def test_the_process_ends_cleanly_while_steps_are_under_way(folder):
    code = """
        import sys, stoker
        def busy(image):
            for _ in range(300):
                small = image.resize((9, 9), 0)
            return small
        batches = iter(stoker.ClassificationLoader(sys.argv[1], batch_size=1, transform=busy, prefetch=6))
        print(next(batches)["images"].shape)
    """
    # A thread that is left inside aborts about every second run.
    assert {run_python(code, folder) for _ in range(6)} == {"(1, 9, 9, 3)"}


def test_preview_draws_every_view(folder, tmp_path):
    loader(folder, [T.Compose([T.CenterCrop(40), *LAST])] * 2, label_smoothing=0.1).preview(tmp_path / "views.png", 2)
    assert np.asarray(Image.open(tmp_path / "views.png")).std() > 20
