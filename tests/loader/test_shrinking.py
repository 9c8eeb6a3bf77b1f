"""The loaders shrink with antialiasing, and the centre crop is torchvision's."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image
from torchvision import transforms

import stoker
import stoker.imgaug.augmenters as iaa
from stoker import reference
from support import encode, noise, smooth, write_voc

BYTES = {"batch_size": 1, "dtype": "uint8", "channels_last": True}


def detection_image(folder, content, size, augment=None, **options):
    annotations = stoker.detection.scan(write_voc(folder, [(content, [(1, 1, 9, 9)])]))
    (batch,) = stoker.DetectionLoader(annotations, size=size, augment=augment, seed=0, **BYTES, **options)
    return batch["images"][0]


def centre_crop(folder, content, **options):
    (folder / "c").mkdir(exist_ok=True)
    (folder / "c" / "a.jpg").write_bytes(content)
    (batch,) = stoker.ClassificationLoader(folder, **BYTES, **options)
    return batch["images"][0], batch["crops"][0]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "BMP", "WEBP"])
@pytest.mark.parametrize(
    ("size", "steps"),
    [
        (128, []),
        (128, [iaa.Fliplr(1), iaa.Affine(scale=0.95)]),
        (128, [iaa.GaussianBlur(0.3), iaa.Flipud(1)]),
        (128, [iaa.Crop(px=8, keep_size=False)]),
        (128, [iaa.Resize(128)]),
        (128, [iaa.Resize({"height": 1400, "width": 128}, "linear"), iaa.Resize(128, "linear")]),
        (1200, [iaa.Affine(scale=0.1)]),
        (1200, [iaa.Affine(scale=0.1, order=3)]),
    ],
)
def test_every_thin_line_is_kept(tmp_path, format, size, steps):
    image = np.zeros((1200, 1200, 3), np.uint8)
    image[:, 40:1190:46] = 255
    content = encode(image, format, **({"lossless": True, "method": 0} if format == "WEBP" else {}))
    is_lit = detection_image(tmp_path, content, size, iaa.Sequential(steps))[size // 2, :, 0] > 7
    assert np.count_nonzero(is_lit[1:] & ~is_lit[:-1]) == 25


@pytest.mark.parametrize("side", [80, 128, 300])
def test_a_letterbox_alone_averages_areas(tmp_path, side):
    image = noise(side, side, 3)
    exact = (
        np.repeat(np.repeat(image, 64, 0).reshape(64, side, side, 3).mean(1), 64, 1).reshape(64, 64, side, 3).mean(2)
    )
    assert np.abs(detection_image(tmp_path, encode(image), 64) - exact).max() < 2.5


def test_the_nearest_pixel_stays_a_choice(tmp_path):
    image, resize = noise(90, 90, 3), iaa.Resize(20, "nearest")
    assert np.array_equal(detection_image(tmp_path, encode(image), 20, resize), resize(image=image))


sides = st.integers(1, 120)


@given(st.tuples(sides, sides), st.tuples(sides, sides), st.floats(0.3, 1))
def test_the_centre_crop_equals_the_reference(simd, tmp_path, shape, size, share):
    image = noise(*shape, 3)
    ours, edges = centre_crop(tmp_path, encode(image), size=size, crop_fraction=share)
    assert np.abs(ours.astype(int) - reference.resize_part(image, edges, size)).max() <= 1


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
@pytest.mark.parametrize("shape", [(375, 500), (500, 333), (256, 341), (100, 151), (731, 1025)])
def test_the_centre_crop_is_torchvisions_within_a_level(tmp_path, format, shape):
    content = encode(noise(*shape, 3), format)
    theirs = transforms.CenterCrop(224)(transforms.Resize(256)(Image.fromarray(stoker.read_image(content))))
    assert np.abs(centre_crop(tmp_path, content)[0] - np.array(theirs, int)).max() <= 1


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("grain", [1, 12])
def test_a_large_jpegs_centre_crop_is_within_a_level_on_average(tmp_path, orientation, grain):
    """It is decoded at a reduced size."""
    content = encode(smooth(901, 1203, grain=grain), "JPEG", orientation)
    theirs = transforms.CenterCrop(56)(transforms.Resize(64)(Image.fromarray(stoker.read_image(content))))
    assert np.abs(centre_crop(tmp_path, content, size=56)[0] - np.array(theirs, int)).mean() < 1
