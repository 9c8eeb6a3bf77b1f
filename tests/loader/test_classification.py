import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

import stoker
import stoker.imgaug.augmenters as iaa
from stoker import reference
from stoker.errors import ArgumentError, DataError, DataWarning, NotFoundError, StateError
from support import STORED, class_folders, encode, noise, smooth


def loader_of(root, **options):
    defaults = {"batch_size": 4, "size": 24, "dtype": "uint8", "channels_last": True, "seed": 0}
    return stoker.ClassificationLoader(root, **defaults | options)


def only_file(folder, content):
    (folder / "c").mkdir(exist_ok=True)
    (folder / "c" / "a.jpg").write_bytes(content)


@given(
    st.tuples(st.integers(17, 150), st.integers(17, 150)),
    st.fixed_dictionaries(
        {"subsampling": st.integers(0, 2), "progressive": st.booleans(), "orientation": st.integers(1, 8)}
    ),
    st.booleans(),
    st.integers(0, 99),
)
def test_decoding_a_part_gives_the_pixels_of_the_whole(simd, tmp_path, shape, options, is_grey, seed):
    """The same picture as a PNG is decoded whole, and gets the same crop."""
    pixels = noise(*shape, 3, seed=seed)
    content, batches = encode(pixels[..., 0] if is_grey else pixels, "JPEG", **options), []
    for own in (content, encode(stoker.read_image(content))):
        only_file(tmp_path, own)
        batches.append(next(iter(loader_of(tmp_path, size=80, train=True, seed=seed))))
    assert np.array_equal(batches[0]["images"], batches[1]["images"])


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("train", [False, True])
@pytest.mark.parametrize("shape", [(30, 45), (200, 150), (700, 903)])
def test_crops_are_pillows(tmp_path, format, train, shape):
    """In a reduced decode the edges are rounded, by up to half a pixel of the output."""
    only_file(tmp_path, content := encode(smooth(*shape, grain=max(shape) // 4), format, 6))
    loader, picture = loader_of(tmp_path, size=(40, 48), train=train), Image.fromarray(stoker.read_image(content))
    for batch in (batch for _ in range(8) for batch in loader):
        x1, y1, x2, y2 = batch["crops"][0].tolist()
        expected = np.array(
            picture.crop((min(x1, x2), y1, max(x1, x2), y2)).resize((48, 40), Image.Resampling.BILINEAR)
        )
        assert np.abs(batch["images"][0] - expected[:, :: 1 if x1 < x2 else -1].astype(int)).mean() < 3.5


def test_shrinking_does_not_alias(tmp_path):
    only_file(tmp_path, encode(noise(500, 500, 3)))
    assert next(iter(loader_of(tmp_path)))["images"].std() < 6


def test_the_draws_are_torchvisions(tmp_path):
    only_file(tmp_path, encode(smooth(200, 200), "JPEG"))
    for number in range(399):
        (tmp_path / "c" / f"{number}.jpg").hardlink_to(tmp_path / "c" / "a.jpg")
    x1, y1, x2, y2 = next(iter(loader_of(tmp_path, batch_size=400, size=4, train=True, scale=(0.1, 0.7))))["crops"].T
    areas, aspects = abs(x2 - x1) * (y2 - y1) / 200**2, np.log(abs(x2 - x1) / (y2 - y1))
    np.testing.assert_allclose(np.quantile(areas, [0, 0.5, 1]), [0.1, 0.4, 0.7], atol=0.04)
    np.testing.assert_allclose(np.quantile(aspects, [0, 0.5, 1]), np.log([3 / 4, 1, 4 / 3]), atol=0.04)
    np.testing.assert_allclose([(x1 > x2).mean(), (x1 + x2).mean() / 400, (y1 + y2).mean() / 400], 0.5, atol=0.06)
    # The image is resized to 45 x 45, and the crop starts at 2 across and 12 down.
    centre = next(iter(loader_of(tmp_path, size=(20, 40))))["crops"][0]
    np.testing.assert_allclose(centre, np.array([2, 12, 42, 32]) * 200 / 45, rtol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2)])
def test_slivers(tmp_path, shape):
    only_file(tmp_path, encode(np.full((*shape, 3), 90, np.uint8), "JPEG"))
    for train in (False, True):
        assert (next(iter(loader_of(tmp_path, train=train)))["images"] == 90).all()


def test_classes_labels_and_normalising(tmp_path):
    class_folders(tmp_path, 5)
    for litter in ("cat/.hidden.jpg", "cat/notes.txt", ".cache/a.jpg", "a.jpg"):
        (tmp_path / litter).parent.mkdir(exist_ok=True)
        (tmp_path / litter).touch()
    (tmp_path / "cat" / "loop").symlink_to(tmp_path / "cat")
    loader = stoker.ClassificationLoader(tmp_path, batch_size=5, size=24, mean=0.5, std=0.25, augment=iaa.Invert(1.0))
    assert (loader.classes, [path[-6:-4] for path in loader.files]) == (["cat", "dog"], ["01", "03", "00", "02", "04"])
    (batch,) = loader
    assert batch["labels"].tolist() == [0, 0, 1, 1, 1]
    expected = reference.letterbox(255 - next(iter(loader_of(tmp_path)))["images"][0], (24, 24), 0.5, 0.25)
    np.testing.assert_allclose(batch["images"][0], expected, atol=1e-6)
    with pytest.warns(DataWarning, match="'owl'.* have no folder, while .*'cat'"):
        assert next(iter(loader_of(tmp_path, classes=["owl", "dog"])))["labels"].tolist() == [1, 1, 1]


def test_a_state_is_refused_once_an_image_has_changed_its_class(tmp_path):
    state = loader_of(class_folders(tmp_path, 11)).state_dict()
    (tmp_path / "cat" / "01.jpg").rename(tmp_path / "dog" / "01.jpg")
    with pytest.raises(StateError):
        loader_of(tmp_path).load_state_dict(state)


def test_bad_input(tmp_path):
    with pytest.raises(NotFoundError, match="gone"):
        loader_of(tmp_path / "gone")
    with pytest.raises(DataError, match="no images in folders of classes"):
        loader_of(tmp_path)
    for options in (
        {"scale": (0.5, 0.1)},
        {"ratio": 1},
        {"flip": 2},
        {"crop_fraction": 0},
        {"classes": "cat"},
        {"classes": frozenset(["cat", "dog"])},
        {"classes": {"cat": 1, "dog": 0}},
        {"classes": [0, 1]},
        {"classes": 3},
        {"dtype": int},
    ):
        with pytest.raises(ArgumentError, match=next(iter(options))):
            loader_of(class_folders(tmp_path, 2), **options)


def test_the_wrong_folder_is_named(tmp_path):
    for split in ("train", "val"):
        class_folders(tmp_path / split, 2)
    with pytest.warns(DataWarning, match="if they are splits"):
        loader_of(tmp_path)
    with pytest.raises(DataError, match=r"none of the classes .* include \['train'"):
        loader_of(tmp_path, classes=["cat"])
    with pytest.raises(ArgumentError, match="it is a pack of detection data"):
        loader_of(STORED / "pack-v1" / "detection")
