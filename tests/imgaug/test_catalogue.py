"""What holds for every call in the catalogue."""

import json
import pickle
import pickletools
import re

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import stoker
import stoker.imgaug as ia
import strategies as make
from catalogue import build, cases, title
from stoker import _native, reference
from support import encode, noise, smooth, write_voc

pytestmark = pytest.mark.filterwarnings("ignore::stoker.imgaug.DeprecationWarning")
CALLS = [case[-2:] for case in cases("FIXED") + cases("RANDOM")]
IMAGES = [smooth(48, 48, seed, grain=6) for seed in range(2)]
every_call = pytest.mark.parametrize(("name", "arguments"), CALLS, ids=title)
every_class = pytest.mark.parametrize(("name", "arguments"), list(dict(CALLS).items()), ids=title)


@every_call
def test_pixels_equal_the_reference_at_every_level(name, arguments):
    image, before = smooth(41, 53, grain=5), stoker.simd_level()
    frozen = pickle.loads(pickle.dumps(build(ia, name, arguments, seed=1))).to_deterministic()
    results = []
    try:
        for level in stoker.simd_levels():
            stoker.set_simd_level(level)
            results.append(frozen(image=image))
    finally:
        stoker.set_simd_level(before)
    for result in results:
        np.testing.assert_array_equal(result, results[0], strict=True)
    # Floats may differ in their last bit, and with them a few rounded levels.
    difference = np.abs(results[0].astype(float) - reference.run_plan(frozen.peek_plan(image), image))
    assert difference.mean() < 0.02
    assert difference.max() <= 1


@every_class
def test_a_pickle_names_only_public_modules_and_fields(name, arguments):
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(build(ia, name, arguments))) if type(word) is str}
    assert "random_state" in words
    private = {word for word in words if re.match(r"_[a-z]|stoker.*\._", word)}
    # imgaug's RandAugment has `_m` and `_cval`, and NumPy pickles arrays with `_reconstruct` or `_frombuffer`.
    assert private <= {"_pickle_version", "_m", "_cval", "_reconstruct", "_frombuffer"}


@pytest.fixture(scope="module")
def annotations(tmp_path_factory):
    samples = [(encode(image), [(2, 3, 19, 21)]) for image in IMAGES]
    return stoker.detection.scan(write_voc(tmp_path_factory.mktemp("voc"), samples))


@every_class
def test_it_runs_in_the_loader(annotations, name, arguments):
    """The loader's pixels are those that NumPy computes from the plan of the same key."""
    # The loader folds no step that comes before a turn.
    steps = [build(ia, name, arguments), ia.augmenters.Resize(48, "nearest"), ia.augmenters.Rot90(2)]
    augment = ia.augmenters.Sequential(steps)
    options = {"size": 48, "augment": augment, "seed": 0, "shuffle": False, "dtype": "uint8", "channels_last": True}
    (batch,) = stoker.DetectionLoader(annotations, batch_size=2, **options)
    assert batch["valid"].all()
    for index, (image, loaded) in enumerate(zip(IMAGES, batch["images"], strict=True)):
        plan = augment.to_program().native.plan([(0, _native.derive_seed(0, 0), index)], image.shape, image.dtype)
        np.testing.assert_allclose(loaded, reference.run_antialiased(json.loads(plan), image), atol=1)


class Wild(ia.parameters.StochasticParameter):
    def __init__(self, value):
        self.value = value

    def _draw_samples(self, size, random_state):
        return np.full(size, self.value)


SHAPES = [(0, 0, 3), (0, 5, 3), (4, 0, 1), (4, 5, 0), (1, 1, 3), (1, 7), (9, 1, 4), (2, 2, 3), (5, 6, 9), (33, 34, 3)]
NUMBERS = [np.nan, np.inf, -np.inf, 0, -1, 1, 1e-30, 1e30, -1e30, 2**62, 10**9, 70_000]
DEGENERATE = [
    [(1, 1)] * 3,
    [(0, 0), (2, 2), (4, 4)],
    [(0, 0), (9, 9), (9, 0), (0, 9)],
    [(np.nan, 1), (1e30, 2), (3, 3)],
]


@every_class
@settings(max_examples=25)
@given(data=st.data())
def test_odd_input_gives_a_result_or_a_clear_error(limits, name, arguments, data):
    limits(max_pixels=10**5)
    image = noise(*data.draw(st.sampled_from(SHAPES)))
    if data.draw(st.booleans()) and image.size:
        image = make.recast(image, data.draw(st.sampled_from(make.DTYPES)))
    augmenter, before = build(ia, name, arguments, seed=data.draw(make.seeds)), image.copy()
    random = [key for key, value in vars(augmenter).items() if isinstance(value, ia.parameters.StochasticParameter)]
    for key in data.draw(st.lists(st.sampled_from(random), max_size=2)) if random else ():
        setattr(augmenter, key, Wild(data.draw(st.sampled_from(NUMBERS))))
    refusal = None
    try:
        labels = {"polygons": [DEGENERATE], "keypoints": [DEGENERATE[3]], "heatmaps": np.ones((1, 2, 3, 1), np.float32)}
        result, *_ = augmenter(
            images=[image],
            **{key: labels[key] for key in data.draw(st.lists(st.sampled_from(sorted(labels))))},
            bounding_boxes=None,
        )
        assert result[0].flags.c_contiguous
    except (stoker.errors.ArgumentError, stoker.errors.LimitError) as error:
        refusal = str(error)
    # It names the augmenter, says what is wrong in words, and shows nothing of the implementation.
    assert refusal is None or re.fullmatch(rf"{type(augmenter).__name__}\b.*:( \S+){{4,}}", refusal), refusal
    assert not re.search(r"panick|untagged|at line \d|\.rs\b", refusal or "")
    np.testing.assert_array_equal(image, before)
