"""The object model and the distributions, beside imgaug's."""

import importlib
import inspect
import re

import numpy as np
import pytest
from scipy import stats

import stoker.imgaug
from peer import LIBRARIES, imgaug
from support import SHARED, noise, run_python

DISTRIBUTIONS = [
    "Poisson(0.3)",
    "Poisson(9.9)",
    "Poisson(10)",
    "Poisson(4000)",
    "Laplace(1, 2)",
    "ChiSquare(1)",
    "ChiSquare(7)",
    "Weibull(0.6)",
    "Beta(0.5, 0.2)",
    "Beta(3, 9)",
    "Normal((0, 9), (0, 3))",
    "DiscreteUniform((0, 3), [5, 20])",
    "TruncatedNormal(1, 2)",
    "TruncatedNormal(0, 1, -0.5, 1)",
    "TruncatedNormal(0, 1, -0.1, 9)",
    "TruncatedNormal(0, 1, 3, 3.4)",
    "TruncatedNormal(0, 2, -30, -4)",
    "Choice([1, 5, 9], p=[0.2, 0.7, 0.1])",
    "Clip(Normal(0, 1), -0.5, 1)",
    "Discretize(Normal(0, 3))",
    "Discretize(Normal(0, 3), False)",
    "Absolute(Normal(1, 2))",
    "RandomSign(Poisson(2), 0.2)",
    "Negative(Normal(1, 1))",
    "Uniform(0, 1) + Normal(0, 1)",
    "3 - Uniform(0, 1)",
    "Multiply(Uniform(0, 1), (1, 3), True)",
    "6 / DiscreteUniform(0, 3)",
    "Uniform(0, 9) // 2",
    "Uniform(-2, 2) ** 1.3",
    "2 ** Uniform(0, 3)",
    "Sigmoid(Normal(0, 3), (-2, 2), 0.7, 2, 1)",
    "IterativeNoiseAggregator(Uniform(0, 1), (1, 4), 'ALL')",
    "FromLowerResolution(Binomial(0.3), size_px=(2, 5))",
    "FromLowerResolution(Normal(0, 1), size_percent=(0.2, 0.8), method='cubic')",
    "SimplexNoise()",
    "FrequencyNoise()",
    "FrequencyNoise(-3, 6, 'linear')",
]


@pytest.mark.parametrize("source", DISTRIBUTIONS)
def test_distributions(source):
    """One value, a difference of neighbours and the mean of each array, which shows what its values share."""

    def features(library):
        parameter, rng = eval(source, vars(library.parameters)), library.random.RNG(0)
        arrays = np.array([parameter.draw_samples((9, 8, 1), rng)[..., 0] for _ in range(700)])
        return arrays.dtype.kind, [arrays[:, 3, 4], arrays[:, 5, 2] - arrays[:, 5, 3], arrays.mean(axis=(1, 2))]

    (kind, ours), (their_kind, theirs) = map(features, LIBRARIES)
    assert kind == their_kind
    jitter = np.random.default_rng(0).normal
    for own, other in zip(ours, theirs, strict=True):
        assert stats.ks_2samp(jitter(own, 1e-3), jitter(other, 1e-3)).pvalue > 1e-4


def public(holder):
    own = lambda value: str(getattr(value, "__module__", "")).startswith("imgaug")  # noqa: E731
    return {
        name: value
        for name, value in vars(holder).items()
        if not name.startswith("_") and (own(value) or isinstance(value, property | classmethod))
    }


def arguments(function):
    return [(p.name, repr(p.default)) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("module", ["parameters", "random", "multicore", "augmentables.batches"])
def test_every_name_is_there(module):
    ours, theirs = (importlib.import_module(f"{library.__name__}.{module}") for library in LIBRARIES)
    members = {name: value for name, value in public(theirs).items() if value.__module__ == theirs.__name__}
    assert members
    for name, value in members.items():
        if callable(value):
            assert arguments(getattr(ours, name)) == arguments(value), name
        for method in public(value) if isinstance(value, type) else ():
            assert hasattr(getattr(ours, name), method), (name, method)


def test_every_method_of_an_augmenter_is_there():
    for name in public(imgaug.augmenters.Augmenter):
        ours, theirs = (getattr(library.augmenters.Augmenter, name) for library in LIBRARIES)
        assert arguments(ours) == arguments(theirs), name


def tree(iaa):
    inner = iaa.Sometimes(
        1, [iaa.Add(1, name="add1"), iaa.Sequential([iaa.Add(2, name="add2")], name="in")], name="some"
    )
    return iaa.Sequential(
        [iaa.Fliplr(name="flip"), inner, iaa.OneOf([iaa.Add(4, name="add4")], name="one")], name="top"
    )


def names(found):
    return [names(each) if type(each) is list else each.name for each in found]


@pytest.mark.parametrize(
    "question",
    [
        lambda tree: names(tree.get_all_children()),
        lambda tree: names(tree.get_all_children(flat=True)),
        lambda tree: names(tree.find_augmenters_by_name("add[12]", regex=True, flat=False)),
        lambda tree: names(tree.find_augmenters(lambda _, parents: len(parents) == 2)),
        lambda tree: names(tree.remove_augmenters(lambda found, _: found.name in ("in", "flip")).get_all_children()),
        lambda tree: tree.remove_augmenters(lambda found, _: found.name == "add2")(image=noise(2, 3)).tolist(),
        lambda tree: tree.draw_grid([noise(4, 5, 3), noise(3, 3)], 2, 3).tolist(),
        lambda tree: tree(image=noise(2, 3), keypoints=[(1, 2)], return_batch=True).keypoints_aug,
        lambda tree: str(tree[0]),
    ],
)
def test_the_tree_answers_alike(question):
    assert question(tree(stoker.imgaug.augmenters)) == question(tree(imgaug.augmenters))


def test_hooks_are_called_alike():
    def calls(ia):
        seen = []

        def note(kind):
            return lambda data, augmenter, parents, *default: (
                seen.append((kind, type(data[0]).__name__, augmenter.name, names(parents or []))) or (*default, data)[0]
            )

        hooks = ia.HooksImages(*map(note, ("activate", "propagate", "before", "after")))
        tree(ia.augmenters)(images=noise(2, 4, 5, 3), keypoints=[[(1, 2)], [(3, 4)]], hooks=hooks)
        return seen

    assert calls(stoker.imgaug) == calls(imgaug)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("matching", ["position", "name"])
def test_copied_random_states_stay_in_step(library, matching):
    iaa, images = library.augmenters, noise(8, 9, 9, 3)
    source = iaa.Sequential([iaa.Fliplr(0.5, name="a"), iaa.Affine(name="b")], name="top")
    with pytest.raises(Exception, match="localize_random_state_"):
        source.copy_random_state(source)
    source.localize_random_state_()
    target = iaa.Sequential([iaa.Fliplr(0.5, name="a"), iaa.Affine(name="b"), iaa.Lambda()], name="top")
    target = target.copy_random_state(source, matching=matching)
    for _ in range(3):
        np.testing.assert_array_equal(source(images=images), target(images=images))


@pytest.mark.parametrize("library", LIBRARIES)
def test_rng(library):
    rng = library.random.RNG(1)
    twin, state = rng.copy(), rng.state
    draws = [rng.uniform(), *rng.integers(0, 9, 3), rng.choice([1, 2]), *rng.random(2), rng.generator.normal()]
    assert not rng.equals(twin)
    assert twin.uniform() == draws[0] != twin.uniform()
    library.random.RNG(rng).state = state
    assert rng.duplicate(2)[1].uniform() == draws[0]
    assert (rng.integers(0, 9, 2).dtype, rng.random(2).dtype, rng.randn(2, 3).shape) == (np.int32, np.float32, (2, 3))
    assert library.random.RNG(None).is_global_rng()


def test_the_affine_matrix_of_samples():
    shape, found = (40, 60, 3), []
    for ia in LIBRARIES:
        samples = ia.augmenters.Affine(1.2, 0.1, rotate=20, shear=5)._draw_samples(1, ia.random.RNG(0))
        found.append(
            (samples.to_matrix(0, shape, shape, False)[0].params, samples.get_affine_parameters(0, shape, shape))
        )
    np.testing.assert_allclose(found[0][0], found[1][0], atol=1e-4)
    assert found[0][1] == pytest.approx(found[1][1])


def test_graphs_of_distributions():
    iap = stoker.imgaug.parameters
    grid = iap.draw_distributions_grid([iap.Normal(0, 1), iap.Deterministic(1)], cols=2, sample_sizes=[(9, 999)] * 2)
    bars = (grid == (64, 64, 255)).all(axis=2)
    assert grid.shape == (350, 700, 3)
    assert bars[:, :350].mean() > 10 * bars[:, 350:].mean() > 0


def test_the_reference_program_runs():
    path = SHARED.parents[1] / "reference" / "imgaug_pool_check.txt"
    if not path.exists():
        pytest.skip("the programs in ../shared/reference are not here")
    program, changed = re.subn(r"^(import|from) imgaug", r"\1 stoker.imgaug", path.read_text(), flags=re.M)
    assert changed == 3
    # Its 80 seconds of sleep and its longest runs are cut short.
    prelude = "import time; sleep = time.sleep; time.sleep = lambda seconds: sleep(seconds / 200)\n"
    output = run_python(f"{prelude}exec({program.replace('1000', '100')!r})", PYTHONWARNINGS="ignore", MPLBACKEND="agg")
    assert output.count("Done in") == 18
