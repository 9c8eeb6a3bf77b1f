"""`channels=1`, and files of 16 bits, in every loader of images."""

import io
import json
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageOps

import catalogue
import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
import strategies as make
from stoker import _native, reference
from stoker.errors import DataWarning
from support import encode, smooth, write_voc

SHAPES = [(40, 56), (57, 31), (1, 9), (150, 200)]
LEVELS = {"mean": 0, "std": 1 / 255}
GEOMETRY = st.one_of(
    make.affines(),
    make.flips,
    make.seeded(iaa.Crop, percent=(0, 0.2), keep_size=False),
    make.seeded(iaa.Pad, px=(0, 9), pad_cval=(0, 255), keep_size=False),
)
KEEP_DEPTH = st.one_of(
    make.tones,
    make.flips,
    make.seeded(iaa.SigmoidContrast),
    make.seeded(iaa.LogContrast),
    make.seeded(iaa.Invert, 0.7),
    make.seeded(iaa.pillike.EnhanceColor),
    make.seeded(iaa.pillike.EnhanceContrast),
    make.seeded(iaa.GaussianBlur, (0.5, 2)),
    make.seeded(iaa.AverageBlur, 3),
    make.seeded(iaa.Sharpen),
    make.seeded(iaa.AdditiveGaussianNoise, scale=9),
    make.seeded(iaa.SaltAndPepper, 0.1),
    make.seeded(iaa.Dropout, 0.1),
    make.seeded(iaa.Cutout),
    make.seeded(iaa.ChannelShuffle, 1),
)


def deep(height, width, seed=0, channels=3, bits=16):
    """Smooth, and with all of its low bits in use."""
    fine = np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint16)
    return (smooth(height, width, seed)[..., :channels].astype(np.uint16) << 8 | fine) >> (16 - bits)


def by_opencv(pixels, suffix=".png"):
    return pytest.importorskip("cv2").imencode(suffix, pixels[..., ::-1])[1].tobytes()


def by_pillow(pixels, format):
    Image.fromarray(pixels[..., 0]).save(file := io.BytesIO(), format)
    return file.getvalue()


def by_tifffile(pixels):
    pytest.importorskip("tifffile").imwrite(file := io.BytesIO(), pixels.squeeze(), compression="zlib", tile=(16, 16))
    return file.getvalue()


def laid_out(folder, files):
    """The same files as data of each kind."""
    for number, file in enumerate(files):
        size = stoker.read_image(file).shape[:2]
        for name, data in {"classes/a": file, "maps/images": file, "maps/masks": encode(np.ones(size, "u1"))}.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            (folder / name / f"{number}.png").write_bytes(data)
    write_voc(folder / "voc", [(file, [(0, 0, 5, 1)]) for file in files])
    return folder


def loader_of(kind, folder, size=(48, 48), **options):
    """All show the whole image, if it is square."""
    options = {"batch_size": 4, "seed": 0} | ({} if "transform" in options else {"size": size}) | options
    if kind == "classification":
        whole = {} if "transform" in options or options.get("train") else {"crop_fraction": 1}
        return stoker.ClassificationLoader(folder / "classes", **whole, **options)
    if kind == "detection":
        return stoker.DetectionLoader(folder / "voc", **options)
    return stoker.SegmentationLoader(folder / "maps", **options)


def images_of(*arguments, **options):
    (batch,) = loader_of(*arguments, **options)
    return batch["images"]


def plan_of(augmenter, index, image, seed=0):
    return json.loads(
        augmenter.to_program().native.plan([(0, _native.derive_seed(seed, 0), index)], image.shape, np.dtype("u1"))
    )


@pytest.fixture(params=["classification", "detection", "segmentation"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """With their grey levels, as Pillow has them."""
    files = [encode(smooth(48, 48, seed), format) for seed, format in enumerate(["PNG", "JPEG", "TIFF", "GIF"])]
    greys = np.stack([Image.open(io.BytesIO(file)).convert("L") for file in files])
    return laid_out(tmp_path_factory.mktemp("photos"), files), greys


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """12 bits in files of 16, with their levels."""
    images = [deep(48, 48, seed, channels=1, bits=12) for seed in range(4)]
    files = [by_pillow(images[0], "PNG"), by_pillow(images[1], "TIFF"), by_opencv(images[2]), by_tifffile(images[3])]
    return laid_out(tmp_path_factory.mktemp("scans"), files), np.stack(images)[..., 0] / 257


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Deep RGB of several sizes."""
    images = [deep(*shape, seed) for seed, shape in enumerate(SHAPES)]
    files = [by_opencv(images[0]), by_opencv(images[1], ".tiff"), by_opencv(images[2]), by_tifffile(images[3])]
    return laid_out(tmp_path_factory.mktemp("pictures"), files), files


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_grey_is_pillows(photos, kind, dtype, channels_last):
    folder, greys = photos
    images = images_of(kind, folder, channels=1, dtype=dtype, channels_last=channels_last)
    expected = greys if dtype == "uint8" else (greys / 255 - 0.449) / 0.226
    assert images.dtype == dtype
    np.testing.assert_allclose(images, np.expand_dims(expected, 3 if channels_last else 1), atol=2e-3)


def test_the_settings_of_grey(photos, kind, tmp_path):
    folder, greys = photos
    loader = pickle.loads(pickle.dumps(loader_of(kind, folder, channels=1, mean=[0.5], std=(0.25,) * 3)))
    assert (loader.channels, loader.mean, loader.std) == (1, (0.5,), (0.25,))
    np.testing.assert_allclose(next(iter(loader))["images"][:, 0], (greys / 255 - 0.5) * 4, atol=1e-5)
    loader.preview(tmp_path / "preview.png")
    with pytest.raises(AttributeError, match="fixed"):
        loader.channels = 3
    with pytest.raises(ValueError, match="with channels=1, mean must be one number"):
        loader_of(kind, folder, channels=1, mean=(0.1, 0.2, 0.3))
    with pytest.raises(ValueError, match="1 for grey or 3 for RGB"):
        loader_of(kind, folder, channels=2)
    with pytest.raises(ValueError, match="3 channels, not 1"):
        images_of(kind, folder, channels=1, augment=iaa.AddToHue(9))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("classification", {"train": True, "mixup": 1, "repeats": 2}),
        ("classification", {"train": True, "cutmix": 1, "augment": iaa.GammaContrast(2)}),
        ("detection", {"mosaic": 1, "mixup": 1, "fit": "top-left"}),
        ("detection", {"mosaic": 1, "fill": 114}),
        ("detection", {"size": None, "fit": "pad", "size_multiple": 32}),
        ("segmentation", {"size": (30, 70), "fill": 9, "augment": iaa.Affine(rotate=20, cval=99)}),
    ],
)
def test_all_forms_of_one_picture_give_one_batch(tmp_path, kind, options):
    """Grey or RGB, 8 bits or 16 or both in one data set."""
    greys = [smooth(*shape, seed)[..., :1] for seed, shape in enumerate(SHAPES)]

    def load(name, deep_ones, channels):
        files = [
            by_pillow(grey.astype("u2") * 257 if at in deep_ones else grey, "PNG") for at, grey in enumerate(greys)
        ]
        folder = laid_out(tmp_path / name, files)
        return next(iter(loader_of(kind, folder, channels=channels, **LEVELS, **options)))["images"]

    rgb = load("rgb", (), 3)
    np.testing.assert_allclose(load("grey", (), 1), rgb[:, :1], atol=1.01)
    for name, deep_ones, channels in [("deep", range(4), 3), ("mixed", (0, 3), 1)]:
        difference = np.abs(load(name, deep_ones, channels) - rgb[:, :channels])
        assert difference.max() < 4
        assert difference.mean() < 0.6


def test_steps_get_grey(photos, kind):
    transforms, albumentations = pytest.importorskip("torchvision.transforms.v2"), pytest.importorskip("albumentations")
    folder, greys = photos
    inverters = [
        iaa.Invert(1),
        iaa.Lambda(lambda images, *_: [255 - image for image in images]),
        transforms.RandomInvert(1),
        lambda image: ImageOps.invert(image),
        lambda image: 255 - np.asarray(image),
        albumentations.InvertImg(p=1),
        albumentations.Lambda(image=lambda image, **_: 255 - image[..., 0]),
    ]
    for inverter in inverters:
        np.testing.assert_allclose(
            images_of(kind, folder, channels=1, augment=inverter, **LEVELS)[:, 0], 255 - greys, atol=1e-3
        )
    to_floats = [transforms.ToImage(), transforms.ToDtype(pytest.importorskip("torch").float32, scale=True)]
    for first in ([], [lambda image: image.point(range(256))], [transforms.ColorJitter(saturation=0.5, hue=0.3)]):
        transform = transforms.Compose([*first, *to_floats, transforms.Normalize([0.5], [0.5])])
        images = images_of(kind, folder, channels=1, transform=transform)
        np.testing.assert_allclose(images, greys[:, None] / 127.5 - 1, atol=1e-5)
    assert (
        images_of(kind, folder, channels=1, transform=transforms.Compose([transforms.RGB(), *to_floats])).shape[1] == 3
    )


def test_grey_in_the_recipes(photos, tmp_path):
    folder, greys = photos
    yolo = stoker.recipes.yolo(
        folder / "voc", imgsz=48, channels=1, mosaic=0, scale=0, translate=0, fliplr=0, shuffle=False, tensors=False
    )
    np.testing.assert_array_equal(next(iter(pickle.loads(pickle.dumps(yolo))))["img"], greys[:, None])
    yolo.preview(tmp_path / "preview.png")
    pytest.importorskip("torch")
    (batch,) = stoker.recipes.rcnn(folder / "voc", batch_size=4, mode="val", channels=1)
    np.testing.assert_allclose(np.stack(batch.images), greys[:, None] / 255, atol=1e-6)
    (batch,) = stoker.recipes.detr(folder / "voc", batch_size=4, mode="val", short_side=48, channels=1)
    np.testing.assert_allclose(batch["pixel_values"], (greys[:, None] / 255 - 0.449) / 0.226, atol=1e-5)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("channels", [1, 3])
def test_every_bit_reaches_the_floats(scans, kind, channels, channels_last, tmp_path):
    folder, levels = scans
    loader = loader_of(kind, folder, channels=channels, channels_last=channels_last)
    images = np.moveaxis(next(iter(loader))["images"], 3 if channels_last else 1, 3)
    assert images.shape[3] == channels
    samples = np.rint((images * loader.std + loader.mean) * 65535)
    np.testing.assert_array_equal(samples, np.rint(levels * 257)[..., None].repeat(channels, 3))
    loader.preview(tmp_path / "preview.png")


def test_transforms_keep_the_bits(scans, kind):
    transforms, albumentations = pytest.importorskip("torchvision.transforms"), pytest.importorskip("albumentations")
    folder, levels = scans
    steps = [transforms.CenterCrop(40), transforms.RandomHorizontalFlip(1), transforms.ColorJitter((0.7, 0.7))]
    for last in ([], [lambda image: image + 0]):
        images = images_of(
            kind, folder, channels=1, transform=transforms.Compose([*steps, transforms.ToTensor(), *last])
        )
        np.testing.assert_allclose(images[:, 0] * 255, 0.7 * levels[:, 4:44, 43:3:-1], atol=1e-4)
    steps = [
        albumentations.RandomBrightnessContrast((0.1, 0.1), (-0.3, -0.3), p=1),
        albumentations.ColorJitter((1, 1), (1, 1), (0.5, 0.5), (0, 0), p=1),
        albumentations.ToFloat(),
    ]
    images = images_of(kind, folder, transform=albumentations.Compose(steps))
    np.testing.assert_allclose(images[..., 1] * 255, 0.7 * levels + 25.5, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": "uint8"}, "this loader's images are uint8"),
        ({"augment": iaa.AddToHue(0), **LEVELS}, "works on 8 bits"),
        ({"augment": lambda image: image, **LEVELS}, "a step in Python gets uint8"),
        ({"transform": iaa.Identity()}, "the transform gives uint8"),
    ],
)
def test_a_loss_of_bits_is_told_once(scans, kind, options, cause):
    folder, levels = scans
    with warnings.catch_warnings(record=True, action="always") as caught:
        images = images_of(kind, folder, channels_last=True, **options)
    (warning,) = caught
    assert warning.category is DataWarning
    assert ".png: this image, and any other of 16 bits, keeps only 8" in str(warning.message)
    assert cause in str(warning.message)
    np.testing.assert_allclose(images[..., 0], levels, atol=1)


def test_yolo_tells_of_its_bytes(scans):
    with pytest.warns(DataWarning, match="16 bits, keeps only 8"):
        list(stoker.recipes.yolo(scans[0] / "voc", imgsz=64, tensors=False))


@given(
    st.lists(GEOMETRY, max_size=3).map(iaa.Sequential),
    st.tuples(make.sides, make.sides),
    st.sampled_from([1, 3]),
    make.seeds,
)
def test_the_deep_pass_equals_the_reference(pictures, simd, augmenter, size, channels, seed):
    folder, files = pictures
    images = images_of("detection", folder, size, augment=augmenter, channels=channels, fill=114, seed=seed, **LEVELS)
    for index, file in enumerate(files):
        levels = reference.deep.levels(stoker.read_image(file, channels=channels, dtype=np.uint16))
        expected = reference.render(plan_of(augmenter, index, levels, seed), levels, size, 0, 1 / 255, 114)
        np.testing.assert_allclose(images[index], expected, atol=2e-3)


@given(st.lists(KEEP_DEPTH, max_size=3).map(iaa.Sequential), st.sampled_from([1, 3]), make.seeds)
def test_deep_steps_equal_the_reference(pictures, simd, augmenter, channels, seed):
    folder, files = pictures
    images = images_of(
        "detection",
        folder,
        None,
        fit="pad",
        augment=augmenter,
        channels=channels,
        seed=seed,
        channels_last=True,
        **LEVELS,
    )
    for index, file in enumerate(files):
        levels = reference.deep.levels(stoker.read_image(file, channels=channels, dtype=np.uint16))
        expected = reference.deep.run_plan(plan_of(augmenter, index, levels, seed), levels)
        np.testing.assert_allclose(images[index, : len(levels), : levels.shape[1]], expected, atol=0.02)


@pytest.mark.filterwarnings("ignore:.* of 16 bits, keeps only 8", "ignore:.* is deprecated")
@pytest.mark.parametrize("channels", [1, 3])
def test_every_augmenter_means_the_same_for_any_depth(tmp_path, channels):
    image = smooth(48, 48)[..., :channels]
    folders = [
        laid_out(tmp_path / name, [by_opencv(pixels)])
        for name, pixels in [("8", image), ("16", image.astype("u2") * 257)]
    ]
    distances = {}
    for name, arguments in [case[-2:] for kind in ("FIXED", "RANDOM") for case in catalogue.cases(kind)]:
        options = {"augment": catalogue.build(ia, name, arguments), "channels": channels, **LEVELS}
        try:
            expected = images_of("detection", folders[0], **options)
        except ValueError:
            # It needs colour, or changes the channels.
            continue
        distance = np.abs(images_of("detection", folders[1], **options) - expected).mean()
        distances[name] = max(distance, distances.get(name, 0))
    assert len(distances) > 120
    assert {name: distance for name, distance in distances.items() if not distance < 1} == {}
