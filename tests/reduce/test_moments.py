import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from reductions import DTYPES, host_views, numbers
from stoker import _native, reduce
from stoker.errors import ArgumentError
from stoker.reference import reductions as reference
from support import STORED, noise


@given(
    st.lists(st.integers(0, 50), min_size=1, max_size=5).filter(any),
    st.sampled_from(DTYPES),
    st.sampled_from([None, 0]),
)
def test_pieces_give_the_moments_of_the_whole(lengths, dtype, axis):
    whole = numbers((sum(lengths), 3), dtype)
    halves = [reduce.Moments(), reduce.Moments()]
    for number, piece in enumerate(np.split(whole, np.cumsum(lengths)[:-1])):
        halves[number % 2].update(piece, axis)
    moments, wide = halves[0].merge(pickle.loads(pickle.dumps(halves[1]))), whole.astype(float)
    assert moments.count == (whole.size if axis is None else len(whole))
    assert_allclose([moments.mean, moments.std()], [wide.mean(axis), wide.std(axis)], 1e-11)
    assert_array_equal([moments.min, moments.max], [wide.min(axis), wide.max(axis)])


def test_no_data_and_odd_data():
    assert np.isnan(
        [reduce.Moments().mean, reduce.Moments().update([]).var(), reduce.Moments().update([1]).std(1)]
    ).all()
    moments = reduce.Moments().update([1.0]).update([np.inf]).update([2.0])
    assert_array_equal([moments.mean, moments.var(), moments.min, moments.max], [np.inf, np.nan, 1, np.inf])
    with pytest.raises(ArgumentError, match=r"shape \(2,\)"):
        moments.update([[1, 2]], 0)


def test_the_stored_sample_opens():
    moments = pickle.loads((STORED / "moments-v1.pickle").read_bytes()).update([[5, 50]], 0)
    assert_allclose([moments.mean, moments.var(1), moments.min], [[3, 30], [4, 400], [1, 10]])


@given(st.integers(1, 17) | st.just(64), st.integers(1, 40) | st.integers(1, 70_000), st.booleans(), st.booleans())
def test_sums_of_bytes(simd, channels, pixels, is_planar, is_white):
    image = noise(2, pixels * 3 // channels + 1, channels) | np.uint8(255 * is_white)
    stored, plane = (image.swapaxes(1, 2).copy(), image.shape[1]) if is_planar else (image, 1)
    assert _native.byte_moments(stored.ravel(), channels, plane, 3) == reference.byte_moments(image, -1)


@pytest.mark.parametrize("backend", ["rust", "numba", "reference"])
@pytest.mark.parametrize("dtypes", [["u1"], ["u2"], ["i8"], ["?"], ["f4"], ["u1", "f8", "i2"]])
def test_every_pixel_weighs_alike(backend, dtypes):
    shapes = [(3, 40, 9), (3, 1, 1), (3, 0, 2), (3, 5, 70)]
    images = [numbers(shape, dtypes[seed % len(dtypes)], seed) for seed, shape in enumerate(shapes)]
    pixels = np.concatenate([image.reshape(3, image[0].size).astype(float) for image in images], axis=1)
    for layout in range(5):
        found = reduce.channel_stats((host_views(image)[layout] for image in images), 0, backend=backend)
        assert_allclose(found, [pixels.mean(1), pixels.std(1)], 1e-12)


def test_one_array_and_bad_input():
    images = noise(4, 5, 6, 3)
    assert_allclose(reduce.channel_stats(images), [images.mean((0, 1, 2)), images.std((0, 1, 2))])
    assert_allclose(reduce.channel_stats(images, None), [[images.mean()], [images.std()]])
    assert np.isnan(reduce.channel_stats(images[:0])).all()
    with pytest.raises(ArgumentError, match="image 1 has 6 channels"):
        reduce.channel_stats([images[0], images[0, ..., 0]])
    with pytest.raises(ArgumentError, match="no images"):
        reduce.channel_stats([])


def test_one_picture_need_not_have_a_shape():
    assert_array_equal(reduce.channel_stats(Image.new("RGB", (4, 5), (1, 2, 3))), [[1, 2, 3], [0, 0, 0]])


@pytest.mark.parametrize("options", [{"backend": "gpu"}, {"threads": 0}])
def test_moments_refuse_bad_options_at_once(options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        reduce.Moments(**options)
