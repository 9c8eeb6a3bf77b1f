"""Seeds, distributions, choosing among children, copies, and edits after first use."""

import copy
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
import stoker.imgaug.parameters as iap
import strategies as make
from stoker import reference
from stoker.datasets import Dataset
from stoker.datasets._operations._processes import in_processes
from support import STORED, noise, run_python


def levels(augmenter, count=20, start=0):
    """What the augmenter makes of `count` one-pixel images."""
    return augmenter(images=np.full((count, 1, 1, 1), start, np.uint8)).ravel().tolist()


def shares(values):
    return {value: count / len(values) for value, count in Counter(values).items()}


@given(make.seeds, st.integers(1, 9))
def test_draws_follow_the_reference_stream(seed, count):
    words = reference.random.stream(seed, 0, reference.random.AUGMENT, 0, 0)
    expected = np.array([reference.random.unit(next(words)) for _ in range(count)], np.float32)
    np.testing.assert_array_equal(iap.Uniform(0, 1).draw_samples(count, seed), expected, strict=True)


@pytest.mark.parametrize(
    ("parameter", "mean", "deviation", "dtype"),
    [
        (iap.Uniform(5, 2), 3.5, 0.866, np.float32),
        (iap.DiscreteUniform(-1, 2), 0.5, 1.118, np.int32),
        (iap.Normal(3, 2), 3, 2, np.float32),
        (iap.Binomial(0.2), 0.2, 0.4, np.int32),
        (iap.Choice([0, 10], p=[0.9, 0.1]), 1, 3, np.int32),
        (iap.Multiply(iap.Binomial(0.5), -4), -2, 2, np.int32),
        (iap.Deterministic(1.5), 1.5, 0, np.float32),
        (iap.Poisson(3), 3, 1.732, np.int32),
        (iap.Laplace(1, 2), 1, 2.828, np.float32),
        (iap.TruncatedNormal(0, 1, 50), 50.02, 0.02, np.float32),
        (iap.Beta(0, 0), 0.5, 0.5, np.float32),
        (np.float32(3) - iap.Deterministic(1), 2, 0, np.float32),
        (iap.Positive(iap.Binomial(0.5) * 3 - 1, "reroll"), 1.875, 0.33, np.int32),
        (iap.Discretize(iap.Deterministic(1e6)), 1e6, 0, np.int32),
    ],
)
def test_distributions(parameter, mean, deviation, dtype):
    values = parameter.draw_samples((200, 300), 1)
    assert (values.shape, values.dtype) == ((200, 300), dtype)
    assert (values.mean(), values.std()) == pytest.approx((mean, deviation), abs=0.04)


@pytest.mark.parametrize("p", [0.001, 0.3])
def test_dropped_pixels_are_independent(p):
    dropped = iaa.Dropout(p, seed=0)(images=np.ones((8, 512, 512), np.uint8)) == 0
    assert dropped.mean() == pytest.approx(p, rel=0.06)
    centred = dropped - dropped.mean()
    for axis, shift in [(0, 1), (1, 1), (1, 64), (2, 1), (2, 2), (2, 16)]:
        assert abs((centred * np.roll(centred, shift, axis)).mean() / centred.var()) < 0.004


def test_choice_without_replacement():
    choice = iap.Choice(["a", "b", "c"], replace=False)
    assert sorted(choice.draw_samples(3)) == ["a", "b", "c"]
    with pytest.raises(ValueError, match="too few options"):
        choice.draw_samples(4)


@pytest.mark.parametrize(
    ("augmenter", "expected"),
    [
        (iaa.Sometimes(0.25, iaa.Add(1), iaa.Add(2), seed=0), {1: 1 / 4, 2: 3 / 4}),
        (iaa.Sometimes(0.25, None, [iaa.Add(2)], seed=0), {0: 1 / 4, 2: 3 / 4}),
        (iaa.OneOf([iaa.Add(1), iaa.Add(2), iaa.Add(4)], seed=0), {1: 1 / 3, 2: 1 / 3, 4: 1 / 3}),
        (iaa.SomeOf(2, [iaa.Add(1), iaa.Add(2), iaa.Add(4)], seed=0), {3: 1 / 3, 5: 1 / 3, 6: 1 / 3}),
        (iaa.SomeOf((1, None), [iaa.Add(1), iaa.Add(2)], seed=0), {1: 1 / 4, 2: 1 / 4, 3: 1 / 2}),
        (iaa.SomeOf(5, [iaa.Add(1), iaa.Multiply(3)], seed=0), {3: 1}),
        (iaa.Sequential([iaa.Add(1), iaa.Multiply(3)], random_order=True, seed=0), {1: 1 / 2, 3: 1 / 2}),
    ],
)
def test_children_are_chosen_at_the_right_rates(augmenter, expected):
    assert shares(levels(augmenter, 6000)) == pytest.approx(expected, abs=0.025)


def test_a_seed_decides_the_draws_however_they_are_batched():
    whole, pieces = (iaa.Sequential([iaa.Add((0, 200))], seed=7) for _ in range(2))
    assert levels(whole, 20) == levels(pieces, 5) + levels(pieces, 15)
    assert levels(whole) != levels(whole)
    assert levels(iaa.Add((0, 200), seed=7)) != levels(iaa.Add((0, 200), seed=8))


def test_a_seeded_child_draws_the_same_inside_a_parent():
    assert levels(iaa.Sequential([iaa.Identity(), iaa.Add((0, 200), seed=3)])) == levels(iaa.Add((0, 200), seed=3))


def test_the_global_seed_and_seeding_later():
    augmenter = iaa.Add((0, 200))
    ia.seed(1)
    first = levels(augmenter)
    assert levels(augmenter) != first
    ia.seed(1)
    assert levels(pickle.loads(pickle.dumps(augmenter))) == first
    augmenter.seed_(np.random.default_rng(2))
    second = levels(augmenter)
    augmenter.seed_(np.random.default_rng(2))
    assert levels(augmenter) == second != first


@pytest.mark.parametrize("seed", [None, 4])
def test_a_deterministic_copy_repeats_itself_and_no_other(seed):
    original = iaa.Sequential([iaa.Sometimes(0.9, iaa.Add((0, 200), seed=seed))])
    first, second = original.to_deterministic(2)
    drawn = levels(first)
    assert levels(first) == drawn != levels(second)
    assert levels(original) != levels(original)
    original[0].then_list[0].value = iap.Deterministic(0)
    assert levels(first) == drawn


def test_edits_after_first_use_take_effect():
    add = iaa.Add(1)
    sequence = iaa.Sequential([add])
    edits = [
        (lambda: None, 1),
        (lambda: sequence.append(iaa.Add(2)), 3),
        (lambda: setattr(add.value, "value", 10), 12),
        (lambda: setattr(add, "value", iap.Deterministic(20)), 22),
        (lambda: sequence.__setitem__(1, iaa.Multiply(2)), 40),
        (sequence.reverse, 20),
        (lambda: setattr(add, "value", iap.Choice([7])), 7),
        (lambda: add.value.a.__setitem__(0, 8), 8),
        (lambda: setattr(add, "activated", False), 0),
    ]
    for edit, expected in edits:
        edit()
        assert levels(sequence, 1) == [expected]


def test_copies_continue_from_the_same_place():
    augmenter = iaa.OneOf([iaa.Add((0, 99)), iaa.Add((100, 200))], seed=1)
    levels(augmenter)
    copies = [augmenter.deepcopy(), pickle.loads(pickle.dumps(augmenter))]
    assert [levels(copy) for copy in copies] == [levels(augmenter)] * 2


def stored_example():
    choices = [iaa.GammaContrast(), iaa.LinearContrast(), iaa.AddToHueAndSaturation(), iaa.GaussianBlur()]
    return iaa.Sequential(
        [
            iaa.Fliplr(0.5),
            iaa.OneOf([iaa.Dropout(), iaa.CoarseDropout(), iaa.PiecewiseAffine(), iaa.Add(2 * iap.Poisson(3))]),
            iaa.Sometimes(0.5, iaa.Flipud(), iaa.Affine()),
            iaa.SomeOf((1, None), [iaa.Crop(px=iap.DiscreteUniform(0, 3)), iaa.Pad(), iaa.Resize([20, 30])]),
            iaa.OneOf([*choices, iaa.Add(iap.Normal(0, 9)), iaa.Multiply(seed=2), iaa.Identity()]),
        ],
        seed=1,
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_pickle_opens_and_draws_as_a_new_augmenter_does(version):
    stored, images = pickle.loads((STORED / f"augmenter-v{version}.pickle").read_bytes()), list(noise(60, 24, 24, 3))
    for old, new in zip(stored(images=images), stored_example()(images=images), strict=True):
        np.testing.assert_array_equal(old, new)


def test_a_pickle_from_a_later_version_is_refused():
    with pytest.raises(stoker.errors.StateError, match="version 99"):
        iaa.Add().__setstate__({"_pickle_version": 99})


def test_threads_do_not_change_a_batch():
    code = """
        import hashlib, stoker.imgaug.augmenters as iaa
        from support import noise
        print(hashlib.md5(iaa.Affine(seed=0)(images=noise(9, 200, 200, 3))).hexdigest())
    """
    assert run_python(code, STOKER_THREADS="1") == run_python(code, STOKER_THREADS="3")


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda augmenter: pickle.loads(pickle.dumps(augmenter))])
def test_copies_of_an_unseeded_augmenter_repeat_each_other(copied):
    original = iaa.Sequential([iaa.Add((0, 99)), iaa.Sometimes(0.5, iaa.Add((0, 99)))])
    first, second, third = copied(original), copied(original), copied(copied(original))
    drawn = [levels(first), levels(first)]
    assert drawn[0] != drawn[1]
    assert [levels(second), levels(second)] == [levels(original), levels(original)] == drawn
    assert levels(third) == drawn[0] != levels(copied(original))
    assert levels(first.to_deterministic()) == levels(second.to_deterministic()) != levels(first.to_deterministic())
    for_image, for_mask = (iaa.Sequential([copied(original)]) for _ in range(2))
    assert levels(for_image) == levels(for_mask)


def test_a_seed_still_covers_a_copy():
    def covered(child):
        return levels(iaa.Sequential([child], seed=1))

    assert covered(iaa.Add((0, 200)).deepcopy()) == covered(iaa.Add((0, 200)))
    add = iaa.Add((0, 200))
    assert levels(add.localize_random_state()) != levels(add.localize_random_state())


def in_two_forks(work):
    return in_processes(lambda rank: work(), 2)


def test_copies_repeat_each_other_within_a_worker_and_workers_differ():
    add = iaa.Add((0, 200))
    first, second, sent = add.deepcopy(), add.deepcopy(), [pickle.dumps(add), pickle.dumps(add.deepcopy())]
    one, other = in_two_forks(lambda: (levels(first), levels(second)))
    assert one[0] == one[1] != other[0] == other[1]
    for task in sent:
        one, other = in_two_forks(lambda task=task: [tuple(levels(pickle.loads(task))) for _ in range(2)])
        assert len({*one, *other}) == 4


def test_a_global_seed_repeats_a_map_in_several_processes():
    rows, add = Dataset.from_dict({"row": [0, 1]}), iaa.Add((0, 200))

    def run(seed):
        ia.seed(seed)
        return [tuple(own) for _ in range(2) for own in rows.map(lambda _: {"x": levels(add)}, num_proc=2)["x"]]

    assert run(1) == run(1)
    assert len({*run(1), *run(2)}) == 8


@pytest.mark.parametrize("rng", [ia.random.get_global_rng(), ia.random.RNG(3)])
def test_the_generator_of_an_rng_shares_its_state(rng):
    def draws():
        return rng.random(), rng.generator.random(), levels(iaa.Add((0, 200), seed=rng))

    state, twin = rng.generator.bit_generator.state, copy.deepcopy(rng.generator)
    first = draws()
    assert draws() != first
    rng.generator.bit_generator.state = state
    assert draws() == first
    rng.generator = twin
    assert draws() == first
    assert isinstance(rng.generator, np.random.Generator)
    assert np.random.Generator(rng.generator.bit_generator).random() != np.random.Generator(twin.bit_generator).random()
    assert ia.random.RNG(rng.generator) is rng


def test_a_global_seed_repeats_unseeded_pools_which_still_differ():
    def drawn():
        with iaa.Add((0, 200)).pool(1) as pool:
            return pool.map_batches([ia.Batch(images=np.zeros((20, 1, 1, 1), np.uint8))])[0].images_aug.tobytes()

    ia.seed(1)
    first, second = drawn(), drawn()
    ia.seed(1)
    assert drawn() == first != second


def test_an_edit_of_a_matrix_takes_effect_or_is_refused():
    convolve = iaa.Convolve(np.ones((1, 1)))
    convolve.matrix[0, 0] = 2
    assert levels(convolve, 1, start=3) == [6]
    with pytest.raises(ValueError, match="read-only"):
        convolve.matrix[0, 0] = 3
    convolve.matrix = convolve.matrix * 2
    assert levels(convolve, 1, start=3) == [12]
