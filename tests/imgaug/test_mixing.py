"""Noise, blends, wrappers, weather and the warps that are not affine."""

import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st
from scipy.ndimage import map_coordinates

import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
import strategies as make
from catalogue import build, cases, title
from stoker import reference
from stoker.imgaug.augmenters import imgcorruptlike
from strategies import seeded
from support import encode, noise, smooth, write_voc

each = st.booleans()
WITHIN = {"foreground": make.tones, "background": make.flips}
EXACT = {
    "turn": seeded(iaa.Rot90, (0, 3), False),
    "perspective": seeded(iaa.PerspectiveTransform, (0, 0.15), (0, 255), ia.ALL, each),
    "flow": seeded(iaa.ElasticTransformation, (0, 50), (0, 9), [0, 1, 3], (0, 255), ia.ALL),
    "polar": seeded(iaa.WithPolarWarping, make.flips),
    "jigsaw": seeded(iaa.Jigsaw, (1, 5), (1, 5), (0, 4)),
    "combine": seeded(iaa.AdditiveGaussianNoise, (-9, 9), (0, 99), each)
    | seeded(iaa.AdditiveLaplaceNoise, 0, 30, each)
    | seeded(iaa.AddElementwise, (-50, 50), each),
    "replace": seeded(iaa.SaltAndPepper, (0, 1), each) | seeded(iaa.CoarseSalt, 0.4, (1, 9), per_channel=each),
    "patches": seeded(iaa.Cutout, (0, 3), size=(0, 0.9), fill_mode=["constant", "gaussian"], fill_per_channel=each)
    | seeded(iaa.Dropout2d, 0.5)
    | seeded(iaa.TotalDropout, 0.5),
    "select": seeded(iaa.ChannelShuffle) | seeded(iaa.WithChannels, 0, make.tones),
    "blend": seeded(iaa.BlendAlphaElementwise, per_channel=each, **WITHIN)
    | seeded(iaa.BlendAlphaSimplexNoise, **WITHIN)
    | seeded(iaa.BlendAlphaCheckerboard, (1, 5), (1, 5), **WITHIN),
}
CORRUPTIONS = [
    getattr(imgcorruptlike, name.title().replace("_", "")) for name in imgcorruptlike.get_corruption_names("all")[0]
]
FORMULAS = st.sampled_from([*CORRUPTIONS, iaa.Clouds, iaa.Fog, iaa.Snowflakes, iaa.Rain]).flatmap(seeded)


def both(augmenter, image):
    expected = reference.run_plan(augmenter.peek_plan(image), image)
    return augmenter(image=image), expected


@pytest.mark.parametrize("kernel", EXACT)
@given(data=st.data())
def test_pixels_equal_the_reference(simd, kernel, data):
    np.testing.assert_array_equal(*both(data.draw(EXACT[kernel]), data.draw(make.images())), strict=True)


@pytest.mark.parametrize("per_channel", [False, True])
@settings(max_examples=6)
@given(
    st.sampled_from([iaa.AdditiveGaussianNoise, iaa.AdditiveLaplaceNoise]),
    st.floats(-9, 9),
    st.floats(0, 60),
    make.seeds,
)
# Many sums are so near a half that the level decides their rounding, and then some noise is too large for a byte.
@example(iaa.AdditiveGaussianNoise, 0.5, 0.005, 0)
@example(iaa.AdditiveGaussianNoise, 0, 42, 0)
def test_noise_on_a_large_image_equals_the_reference(simd, per_channel, kind, centre, scale, seed):
    """From 2**17 draws on, the noise is added from a table of whole levels."""
    augmenter = kind(centre, scale, per_channel, seed=seed)
    np.testing.assert_array_equal(*both(augmenter, noise(330, 401, 3)), strict=True)


@pytest.mark.parametrize("dtype", ["bool", "uint16", "int32", "float16", "float32", "float64"])
@given(st.one_of(*EXACT.values()), make.images())
def test_other_dtypes_equal_the_reference(dtype, augmenter, image):
    result, expected = both(augmenter, make.recast(image, dtype))
    np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol=1e-13, atol=1e-13)


@given(FORMULAS, make.images([1, 3]))
def test_formulas_equal_the_reference(simd, augmenter, image):
    """A float's last bit may differ, and with it a rounded level."""
    difference = np.abs(np.subtract(*both(augmenter, image), dtype=int))
    assert difference.max() <= 1
    assert difference.sum() <= 3 + image.size / 1000


@given(data=st.data())
def test_the_hue_wrapper_equals_the_reference(simd, data):
    children = seeded(iaa.Add, (-99, 99), each) | make.flips
    augmenter = data.draw(seeded(iaa.WithHueAndSaturation, children) | seeded(iaa.MultiplyHueAndSaturation))
    np.testing.assert_array_equal(*both(augmenter, data.draw(make.images([3]))), strict=True)


@pytest.mark.parametrize("size", [(64, 3), (2, 90), (71, 70)])
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_a_wide_box_equals_the_reference(simd, size, channels):
    augmenter = iaa.AverageBlur([(side, side) for side in size])
    np.testing.assert_array_equal(*both(augmenter, noise(33, 80, channels)), strict=True)


@pytest.mark.parametrize("method", ["min", "max", "avg"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_tabulated_textures_equal_those_drawn_value_by_value(method, per_channel):
    iap = ia.parameters
    alpha = iap.Sigmoid.create_for_noise(iap.IterativeNoiseAggregator(iap.FrequencyNoise(), 3, method))
    quick, plain = (
        iaa.BlendAlphaElementwise(factor, iaa.Add(255), per_channel=per_channel, seed=1)(image=noise(31, 40, 3))
        for factor in (alpha, alpha + 0)
    )
    np.testing.assert_allclose(quick, plain, atol=1)


@pytest.mark.parametrize("mean", [0, 0.3, 15, 500, 501])
def test_poisson_noise_has_its_mean_and_variance(mean):
    drawn = iaa.AdditivePoissonNoise(mean, seed=1)(image=np.zeros((300, 300), np.float32))
    np.testing.assert_allclose([abs(drawn).mean(), abs(drawn).var()], mean, rtol=0.03)
    np.testing.assert_allclose((drawn > 0).mean(), (drawn < 0).mean(), atol=0.01)


def coordinates(height, width):
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32) + 0.5


def sampled(picture, points):
    return np.transpose([map_coordinates(picture[..., axis], points.T[::-1] - 0.5, order=1) for axis in (0, 1)])


WARPS = {
    "elastic": lambda seed: iaa.ElasticTransformation(40, 6, order=1, seed=seed),
    "strong elastic": lambda seed: iaa.ElasticTransformation(120, 9, order=1, seed=seed),
    "perspective": lambda seed: iaa.PerspectiveTransform(0.08, keep_size=False, seed=seed),
    "fitted perspective": lambda seed: iaa.PerspectiveTransform(0.08, fit_output=True, seed=seed),
    "piecewise": lambda seed: iaa.PiecewiseAffine(0.04, seed=seed),
    "turn": lambda seed: iaa.Rot90((1, 3), seed=seed),
    "fixed size": lambda seed: iaa.PadToFixedSize(200, 150, seed=seed),
}


@pytest.mark.parametrize("name", WARPS)
@pytest.mark.parametrize("seed", range(4))
def test_a_keypoint_lands_on_its_pixel(name, seed):
    points = np.random.default_rng(seed).uniform([40, 35], [120, 85], (200, 2)).astype(np.float32)
    picture, moved = WARPS[name](seed)(image=coordinates(120, 160), keypoints=points)
    assert np.abs(sampled(picture, moved) - points).max() < 0.25


@pytest.mark.parametrize(
    "augmenter",
    [iaa.Jigsaw(4, 5, 3, seed=1), iaa.WithPolarWarping(iaa.TranslateY(px=9, mode="wrap"))],
    ids=["jigsaw", "polar"],
)
def test_a_keypoint_stays_with_pixels_that_are_not_blended(augmenter):
    points = coordinates(120, 160)[30:90:7, 30:130:7].reshape(-1, 2)
    picture, moved = augmenter(image=coordinates(120, 160), keypoints=points)
    misses = sampled(picture, moved) - points
    assert np.abs(moved - points).mean() > 1
    assert np.abs(misses.mean(axis=0)).max() < 0.1
    assert np.abs(misses).max() < (1e-4 if isinstance(augmenter, iaa.Jigsaw) else 1)


@pytest.mark.filterwarnings("ignore::stoker.imgaug.DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "arguments"), list(dict(case[-2:] for case in cases("FIXED") + cases("RANDOM")).items()), ids=title
)
def test_hooks_change_no_result(name, arguments):
    image, frozen = smooth(40, 52, grain=6), build(ia, name, arguments, seed=2).to_deterministic()
    given = {
        "images": [image, image[::-1]],
        "keypoints": [[(9.5, 20), (40, 7)]] * 2,
        "segmentation_maps": [image[..., :1].astype(np.int32)] * 2,
    }
    for native, stepwise in zip(frozen(**given), frozen(**given, hooks=ia.HooksImages()), strict=True):
        for own, other in zip(native, stepwise, strict=True):
            np.testing.assert_allclose(own, other, atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "count", "expected"),
    [(None, None, [1, 1]), ("c1", None, [0, 1]), (["c0"], 2, [1, 0]), ([], None, [0, 0])],
)
def test_the_loader_blends_by_boxes_where_they_are_by_then(tmp_path, labels, count, expected):
    folder = write_voc(tmp_path, [(encode(np.zeros((32, 32, 3), np.uint8)), [(2, 2, 10, 10), (4, 20, 12, 30)])])
    blend = iaa.BlendAlphaBoundingBoxes(labels, iaa.Add(200), nb_sample_labels=count)
    augment = iaa.Sequential([iaa.Fliplr(1), iaa.BlendAlpha(1.0, blend)])
    (batch,) = stoker.DetectionLoader(stoker.detection.scan(folder), batch_size=1, size=32, augment=augment)
    lit = np.asarray(batch["images"])[0, 0] > np.asarray(batch["images"])[0, 0, 15, 0]
    assert [lit[6, 26], lit[25, 24], lit[6, 6]] == [*expected, 0]


def test_a_seed_repeats_a_corruption():
    image = noise(40, 40, 3)
    first, again, other = (imgcorruptlike.apply_snow(image, 3, seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_clouds_maps_are_those_that_it_draws():
    image, fog = smooth(50, 60), iaa.Fog()
    alpha, intensity = (each[..., None] for each in fog.generate_maps(image, ia.random.RNG(3)))
    expected = image + alpha * (intensity.clip(0, 255) - image)
    np.testing.assert_allclose(fog.draw_on_image(image, ia.random.RNG(3)), expected, atol=1)


def test_debug_images_are_written_every_so_often(tmp_path):
    images = [smooth(40, 60), noise(9, 9, 1).astype(np.float32)]
    given = {
        "images": images,
        "keypoints": [[(3, 4), (90, 2)], []],
        "bounding_boxes": [[(1, 2, 30, 20)], [(0, 0, 4, 4)]],
        "heatmaps": [np.ones((4, 6, 2), np.float32)] * 2,
        "segmentation_maps": [np.ones((4, 6, 1), np.int32)] * 2,
    }
    augmenter = iaa.Sequential([iaa.Fliplr(1), iaa.SaveDebugImageEveryNBatches(tmp_path, 2)])
    for _ in range(3):
        np.testing.assert_array_equal(augmenter(**given)[0][0], images[0][:, ::-1])
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "batch_000000.png",
        "batch_000002.png",
        "batch_latest.png",
    ]
    assert stoker.read_image(tmp_path / "batch_latest.png").shape == (2 * 292, 6 * 260, 3)
    with pytest.raises(ValueError, match="folder that exists"):
        iaa.SaveDebugImageEveryNBatches(tmp_path / "missing", 2)
