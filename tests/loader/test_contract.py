"""The promises of docs/loader.md, on every loader and every source."""

import inspect
import json
import pickle
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import numpy as np
import pytest

import stoker
from loader_cases import CASES, COUNT, arrays_in, samples
from stoker.errors import BadSamplesError, DataWarning, StateError

EVERY_INDEX = list(range(COUNT))
LOOSE = {name: case for name, case in CASES.items() if case.files}
with_a_file_for_each_sample = pytest.mark.parametrize("case", LOOSE.values(), ids=LOOSE, indirect=True)


@pytest.fixture(scope="module", params=CASES.values(), ids=CASES)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def folder(case, tmp_path_factory):
    return tmp_path_factory.mktemp("contract") / "data"


@pytest.fixture(scope="module")
def path(case, folder):
    return case.write(folder, COUNT)


@pytest.fixture
def make(case, path):
    return partial(case.loader, path)


@pytest.fixture
def copy(case, folder, path, tmp_path):
    """A function that makes loaders of a copy of the data, and the file of each sample in that copy."""
    copied = shutil.copytree(folder, tmp_path / "copy")
    return partial(case.loader, copied / path.relative_to(folder)), case.files and sorted(copied.glob(case.files))


def indices(batches):
    return [sample.index for sample in samples(batches) if sample.valid]


def test_a_batch_is_named_arrays_that_the_user_owns(make):
    loader = make(train=False)
    batches = list(loader)
    assert [len(batch["indices"]) for batch in batches] == [4] * 5 + [3]
    assert len(loader) == 6
    for batch in batches:
        assert (batch["indices"].dtype, batch["valid"].dtype) == (np.int64, bool)
        for column in batch.values():
            assert len(column) == len(batch["indices"])
            for array in arrays_in(column) if column is not batch.get("texts") else ():
                assert (type(array), array.flags.c_contiguous, array.flags.writeable) == (np.ndarray, True, True)
    held = samples(batches)
    for _ in range(3):
        list(loader)
    assert samples(batches) == held


@pytest.mark.parametrize("train", [False, True])
@pytest.mark.parametrize("shuffle", [None, False, True])
def test_shuffle_follows_train_unless_it_is_given(case, make, train, shuffle):
    loader, expected = make(train=train, shuffle=shuffle), train if shuffle is None else shuffle
    first, second = indices(loader), indices(loader)
    assert (loader.shuffle, first != second) == (expected, expected)
    assert sorted(first) == EVERY_INDEX
    assert (first == EVERY_INDEX) == (not expected and not case.is_bucketed)


def test_every_setting_can_be_read_and_a_fixed_one_is_refused(make):
    given = {"batch_size": 3, "train": True, "shuffle": False, "seed": 7, "threads": 3, "drop_last": True}
    given |= {"rank": 1, "world_size": 2, "prefetch": 4, "max_bad_samples": 5}
    loader = make(**given)
    for each in (loader, pickle.loads(pickle.dumps(loader))):
        assert {name: getattr(each, name) for name in given} == given
        keywords = inspect.signature(type(each)).parameters.values()
        unreadable = {key.name for key in keywords if not hasattr(each, key.name)}
        assert unreadable <= {"root", "file_root", "file_list", "columns", "storage_options"}, "those are the scan's"
    for name in given:
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(loader, name, 1)


@pytest.mark.parametrize("kind", ["detection", "classification", "speech"])
def test_a_path_its_scan_and_its_pack_give_the_same_batches(kind, tmp_path):
    loose, packed = CASES[kind], CASES[f"{kind} from a pack"]
    path, pack = loose.write(tmp_path / "loose", COUNT), packed.write(tmp_path / "pack", COUNT)
    for data in (stoker.scan(path), str(path), pack, stoker.scan(pack)):
        assert samples(loose.loader(data)) == samples(loose.loader(path))


@pytest.mark.parametrize("options", [{"threads": 2}, {"threads": 7, "prefetch": 1}, {"batch_size": 9, "prefetch": 8}])
def test_samples_do_not_depend_on_how_the_work_is_done(case, make, options):
    found, expected = samples(make(**options)), samples(make(threads=1))
    assert sorted(found) == sorted(expected)
    assert found == expected or (case.is_bucketed and "batch_size" in options)


def test_samples_do_not_depend_on_the_simd_level(make, simd):
    found = samples(make())
    stoker.set_simd_level(stoker.simd_levels()[0])
    assert found == samples(make())


def test_each_for_runs_the_next_epoch_with_new_draws(make):
    loader, other = make(), make()
    first, second, third, reseeded = samples(loader), samples(loader), samples(loader), samples(make(seed=6))
    assert len({*first, *second, *third, *reseeded}) == 4 * COUNT
    iter(other)
    assert samples([next(iter(other))]) == first[: len(next(iter(make()))["indices"])]
    assert [samples(other), samples(other)] == [second, third]
    other.set_epoch(0)
    assert samples(other) == first


def test_without_a_seed_loaders_differ_but_ranks_agree(make):
    loader = make(seed=None)
    assert loader.seed != make(seed=None).seed
    assert samples(loader) == samples(make(seed=loader.seed))
    assert (
        sorted(index for rank in (0, 1) for index in indices(make(seed=None, rank=rank, world_size=2))) == EVERY_INDEX
    )


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("world_size", "batch_size"), [(2, 4), (3, 7), (5, 1), (11, 2), (24, 3)])
@pytest.mark.filterwarnings("ignore:drop_last leaves no batch")
def test_ranks_share_an_epoch(make, drop_last, world_size, batch_size):
    options = {"drop_last": drop_last, "world_size": world_size, "batch_size": batch_size}
    loaders = [make(**options, rank=rank) for rank in range(world_size)]
    epochs = [list(loader) for loader in loaders]
    steps, tail = divmod(COUNT, world_size * batch_size)
    tail = 0 if drop_last else tail
    assert {*map(len, epochs), *map(len, loaders)} == {steps + (tail > 0)}
    delivered = [sample for epoch in epochs for sample in samples(epoch)]
    valid = [sample for sample in delivered if sample.valid]
    assert len(valid) == len(set(valid)) == steps * world_size * batch_size + tail
    assert set(valid) <= set(samples(make()))
    assert len(delivered) - len(valid) == (max(0, world_size - tail) if tail else 0)


def test_ranks_are_those_of_the_moment(make, monkeypatch):
    loader, expected = make(), samples(make(rank=1, world_size=3))
    pickled = pickle.dumps(loader)
    monkeypatch.setenv("WORLD_SIZE", "3")
    with pytest.raises(ValueError, match="rank is unknown"):
        list(loader)
    monkeypatch.setenv("RANK", "1")
    assert (len(loader), loader.rank, loader.world_size) == (2, 1, 3)
    assert samples(loader) == samples(pickle.loads(pickled)) == expected
    assert len(samples(make(world_size=1))) == COUNT


@pytest.mark.parametrize("train", [False, True])
def test_resuming_from_every_step(make, train):
    loader = make(train=train)
    loader.set_epoch(3)
    places = [(json.dumps(loader.state_dict()), pickle.dumps(loader))]
    batches = []
    for batch in loader:
        batches.append(batch)
        places.append((json.dumps(loader.state_dict()), pickle.dumps(loader)))
    following = samples(loader)
    for done, (state, pickled) in enumerate(places):
        resumed = make(train=train, seed=None, threads=1)
        resumed.load_state_dict(json.loads(state))
        resumed.set_epoch(3)
        assert resumed.state_dict() == json.loads(state)
        for each in (resumed, pickle.loads(pickled)):
            assert [samples(each), samples(each)] == [samples(batches[done:]), following]


@pytest.mark.parametrize("sizes", [(2, 3, 1), (3, 1, 2), (1, 4, 3)])
def test_resuming_on_other_world_sizes_loses_and_repeats_nothing(make, sizes):
    seen, state = [], None
    for world_size, batch_size, steps in zip(sizes, (2, 3, 2), (2, 1, None), strict=True):
        options = {"batch_size": batch_size, "world_size": world_size}
        loaders = [make(**options, rank=rank) for rank in range(world_size)]
        for loader in loaders:
            if state:
                loader.load_state_dict(state)
            seen += [sample for sample in samples(islice(loader, steps)) if sample.valid]
        state = loaders[0].state_dict()
        assert all(loader.state_dict() == state for loader in loaders)
    assert sorted(seen) == sorted(samples(make()))
    fresh = make(**options, rank=0)
    fresh.set_epoch(1)
    assert samples(loaders[0]) == samples(fresh)


def test_the_state_after_a_break_and_after_a_whole_epoch(make):
    loader = make()
    for _ in loader:
        break
    assert (loader.state_dict()["epoch"], loader.state_dict()["consumed"]) == (0, 4)
    list(loader)
    assert (loader.state_dict()["epoch"], loader.state_dict()["consumed"]) == (2, 0)


def test_a_peek_inside_a_loop_changes_nothing(make):
    loader, other = make(), make()
    for _ in zip(loader, other, strict=True):
        assert loader.state_dict() == other.state_dict()
        next(iter(loader))
    assert loader.state_dict() == other.state_dict()
    assert samples(loader) == samples(other)


def test_a_state_follows_its_data_to_another_folder_but_fits_no_other(case, make, copy, tmp_path):
    next(epoch := iter(loader := make()))
    moved = copy[0]()
    moved.load_state_dict(loader.state_dict())
    assert samples(moved) == samples(epoch)
    with pytest.raises(StateError, match="other data"):
        case.loader(case.write(tmp_path / "other", COUNT - 1)).load_state_dict(loader.state_dict())
    with pytest.raises(StateError, match="shuffle"):
        make(shuffle=False).load_state_dict(loader.state_dict())


def test_threads_on_one_epoch_get_each_batch_once(make):
    epoch = iter(loader := make(batch_size=1))
    first = samples([next(epoch)])
    with ThreadPoolExecutor(8) as pool:
        others = [sample for part in pool.map(samples, [epoch] * 8) for sample in part]
    assert sorted(first + others) == sorted(samples(make()))
    assert (loader.state_dict()["epoch"], loader.state_dict()["consumed"]) == (1, 0)


@with_a_file_for_each_sample
def test_bad_samples_are_replaced_warned_of_once_and_listed(copy):
    make, files = copy
    loader, on_one_thread = make(threads=3), make(threads=1)
    files[2].unlink()
    files[7].write_bytes(b"")
    files[11].write_bytes(files[11].read_bytes()[:100])
    with pytest.warns(DataWarning) as caught:
        first, second = samples(loader), samples(loader)
    assert len(caught) == 3
    assert [bad.sample_index for bad in loader.bad_samples] == sorted(
        set(EVERY_INDEX) - {sample.index for sample in first if sample.valid}
    )
    for number in (2, 7, 11):
        assert any(files[number].name in str(warning.message) for warning in caught)
    for epoch in (first, second):
        assert (len(epoch), len({sample.index for sample in epoch if sample.valid})) == (COUNT, COUNT - 3)
    with pytest.warns(DataWarning):
        assert samples(on_one_thread) == first


@pytest.mark.parametrize(("bad", "options"), [(12, {}), (COUNT, {}), (1, {"max_bad_samples": 0})])
@with_a_file_for_each_sample
def test_too_many_bad_samples_end_the_epoch(copy, bad, options):
    make, files = copy
    epoch = iter(make(**options))
    for file in files[:bad]:
        file.unlink()
    warnings.simplefilter("ignore", DataWarning)
    # A failed epoch must not pass for a finished one when it is asked again.
    for _ in range(2):
        with pytest.raises(BadSamplesError, match=rf"\{files[0].suffix}"):
            list(epoch)


def test_stats_count_what_was_delivered(make):
    loader = make(threads=1)
    assert loader.stats()["bottleneck"] is None
    list(loader)
    stats = loader.stats()
    assert (stats["samples"], stats["batches"], stats["threads"]) == (COUNT, 6, 1)
    assert 0 < stats["wait_seconds"] <= stats["elapsed_seconds"]
    assert min(stats["stage_seconds"].values()) > 0
    assert stats["bottleneck"] in (*stats["stage_seconds"], "consumer")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"batch_size": 0}, "batch_size must be 1 or more"),
        ({"batch_size": 2.5}, "batch_size must be a whole number"),
        ({"rank": 2, "world_size": 2}, "rank 2 does not exist"),
        ({"threads": 0}, "threads must be 1 or more"),
        ({"prefetch": 0}, "prefetch must be 1 or more"),
        ({"seed": "1"}, "seed must be a whole number"),
    ],
)
def test_wrong_arguments_are_named(make, options, words):
    with pytest.raises(stoker.StokerError, match=words):
        make(**options)


def test_an_epoch_without_a_batch_is_pointed_out(make):
    with pytest.warns(stoker.StokerWarning, match="drop_last leaves no batch"):
        assert list(make(batch_size=COUNT + 1, drop_last=True)) == []
