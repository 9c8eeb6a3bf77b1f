"""Class maps lie on their images, and whatever is not the image is ignored."""

import json

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

import catalogue
import stoker
import stoker.imgaug.augmenters as iaa
import strategies as make
from outlined import write_pairs
from stoker import _native, reference
from stoker.errors import ArgumentError, DataWarning
from stoker.program import Program
from support import encode, noise

SHAPES = [(40, 56), (57, 31), (1, 9), (9, 1), (150, 200)]
AFFINE = st.one_of(
    make.affines(),
    make.tones,
    make.flips,
    make.seeded(iaa.Rot90, (0, 3), keep_size=st.booleans()),
    make.seeded(
        iaa.CropAndPad, percent=(-0.2, 0.3), pad_mode=st.sampled_from(["edge", "constant"]), keep_size=st.booleans()
    ),
    make.seeded(iaa.Resize, (0.3, 1.5)),
)
#: Each moves pixels, and fills in black.
MOVING = {
    "perspective": iaa.PerspectiveTransform(0.1, fit_output=True),
    "mesh": iaa.PiecewiseAffine(0.06),
    "elastic": iaa.ElasticTransformation(alpha=200, sigma=10),
    "polar": iaa.WithPolarWarping(iaa.TranslateX(px=-8)),
    "jigsaw": iaa.Jigsaw(nb_rows=7, nb_cols=7),
    "a turn and then a mesh": iaa.Sequential([iaa.Rotate(30), iaa.PiecewiseAffine(0.03), iaa.Fliplr(1)]),
    "blend": iaa.BlendAlphaCheckerboard(2, 2, iaa.Rotate(40)),
    "kept size": iaa.KeepSizeByResize(iaa.Pad(px=20, keep_size=False)),
    "Pillow's": iaa.pillike.Affine(rotate=25, fillcolor=0),
    "fixed size": iaa.Sequential([iaa.PadToFixedSize(150, 100), iaa.CropToFixedSize(110, 100)]),
    "pooling": iaa.Sequential([iaa.Rotate(20), iaa.MaxPooling(2, keep_size=False)]),
}


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    maps = [noise(*shape, seed=seed) % 200 for seed, shape in enumerate(SHAPES)]
    return stoker.scan(
        write_pairs(tmp_path_factory.mktemp("noisy"), [(np.dstack([one] * 3), one) for one in maps])
    ), maps


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Class n is bright in channel n, so only what is not the image is black."""
    classes = np.uint8(np.add(*np.indices((90, 120))) // 35 % 3)
    pair = 255 * np.eye(3, dtype=np.uint8)[classes], classes
    return stoker.scan(write_pairs(tmp_path_factory.mktemp("stripes"), [pair] * 2))


def load(data, **options):
    defaults = {"batch_size": 8, "dtype": "uint8", "channels_last": True, "seed": 0}
    (batch,) = stoker.SegmentationLoader(data, **defaults | options)
    return batch


@given(
    st.lists(AFFINE, max_size=3).map(iaa.Sequential),
    st.sampled_from(["letterbox", "top-left", "stretch", "pad"]),
    st.tuples(make.sides, make.sides),
    make.seeds,
)
def test_masks_equal_the_reference(noisy, augmenter, fit, size, seed):
    data, maps = noisy
    batch = load(data, augment=augmenter, fit=fit, size=None if fit == "pad" else size, seed=seed, ignore_index=-100)
    for index, (mask, classes) in enumerate(zip(batch["masks"], maps, strict=True)):
        keys = [(0, _native.derive_seed(seed, 0), index)]
        plan = json.loads(augmenter.to_program().native.plan(keys, (*classes.shape, 3), classes.dtype))
        np.testing.assert_array_equal(mask, reference.fit_class_map(plan, classes, mask.shape, -100, fit))


@pytest.mark.parametrize("fit", [{"size": (100, 170)}, {"size": 128, "fit": "top-left"}, {"fit": "pad"}], ids=str)
@pytest.mark.parametrize("steps", MOVING)
def test_each_pixel_has_the_class_that_it_shows(stripes, steps, fit):
    batch = load(stripes, augment=MOVING[steps], **fit)
    images, masks, is_black = batch["images"], batch["masks"], ~batch["images"].any(axis=-1)
    shown = np.where(images.max(axis=-1) > 100, images.argmax(axis=-1), 255)
    assert set(np.unique(masks)) - {255} == {0, 1, 2}
    assert (shown != masks).mean() < 0.04
    assert (masks[is_black] != 255).sum() <= 0.02 * is_black.sum()


@pytest.mark.filterwarnings("ignore:.* is deprecated")
@pytest.mark.parametrize(("name", "arguments"), catalogue.cases("RANDOM"), ids=catalogue.title)
def test_no_augmenter_makes_up_a_class(tmp_path, name, arguments):
    write_pairs(tmp_path, [(noise(40, 48, 3), noise(40, 48) % 2 * 4 + 3)] * 3)
    masks = load(tmp_path, size=(40, 40), augment=catalogue.build(stoker.imgaug, name, arguments))["masks"]
    assert {255} <= set(np.unique(masks)) <= {3, 7, 255}


def test_a_program_s_conventions_fill_in_no_class(stripes):
    node = iaa.ElasticTransformation(200, 10, mode="nearest").to_program().description["node"]
    batch = load(stripes, size=(90, 120), augment=Program("warp", node, conventions={"map_fill": 9}))
    assert set(np.unique(batch["masks"])) == {0, 1, 2, 255}


def test_palettes_and_sixteen_bits_keep_their_values(tmp_path):
    indices, wide = np.uint8([[0, 1], [2, 255]]), np.uint16([[0, 255], [300, 65535]])
    (palette := Image.fromarray(indices)).putpalette(noise(768).tolist())
    write_pairs(tmp_path, [(noise(2, 2, 3), palette), (noise(2, 2, 3), wide)])
    assert load(tmp_path, size=2, ignore_index=-1)["masks"].tolist() == [[[0, 1], [2, -1]], wide.tolist()]
    assert load(tmp_path, size=2, relabel={0: 255, 2: 0})["masks"][0].tolist() == [[255, 1], [0, 255]]
    with pytest.raises(ArgumentError, match="255 is one of the 300 classes"):
        load(tmp_path, size=2, classes=map(str, range(300)))


def test_maps_in_black_and_white_are_warned_of(tmp_path):
    write_pairs(tmp_path, [(noise(1, 2, 3), np.uint8([[0, 255]]))] * 3)
    with pytest.warns(DataWarning, match=r"pass relabel=\{255: 1\}") as caught:
        load(tmp_path, size=(1, 2))
    assert len(caught) == 1
    assert load(tmp_path, size=(1, 2), relabel={255: 1})["masks"][0].tolist() == [[0, 1]]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_map_on_the_stored_pixels_is_turned_with_them(tmp_path, orientation):
    classes = noise(5, 8) % 200
    write_pairs(tmp_path, [(encode(np.dstack([classes] * 3), orientation=orientation), classes)])
    batch = load(tmp_path, fit="pad")
    assert batch["masks"].shape == (1, 8, 5)
    np.testing.assert_array_equal(batch["masks"], batch["images"][..., 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode(np.zeros((5, 4), np.uint8)), "the class map is 4 x 5, but its image is 4 x 4"),
        (encode(np.full((4, 4), 2, np.uint8)), "holds 2, but there are 2 classes"),
        (b"no image", ""),
        (None, ""),
    ],
    ids=["another size", "another class", "broken", "missing"],
)
def test_a_bad_map_costs_its_sample_and_is_named(tmp_path, content, message):
    data = stoker.scan(write_pairs(tmp_path, [(noise(4, 4, 3), np.ones((4, 4), np.uint8))] * 3), classes=["a", "b"])
    (damaged := tmp_path / "masks/0001.png").unlink()
    if content is not None:
        damaged.write_bytes(content)
    with pytest.warns(DataWarning, match=f"masks/0001.png.*{message}"):
        assert load(data, size=4)["valid"].tolist() == [True, False, True]


def test_a_preview_tints_the_image_alone(stripes, tmp_path):
    stoker.SegmentationLoader(stripes, batch_size=1, size=120).preview(tmp_path / "grid.png", 1)
    cell = np.array(Image.open(tmp_path / "grid.png"))[4:-4, 4:-4]
    assert not cell[:15].any()
    assert (cell[15:105] != stripes.read_image(0)).any(axis=-1).all()
