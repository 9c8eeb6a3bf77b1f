"""`select`, `split` and `+`."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
from outlined import poses, shapes
from stoker.errors import ArgumentError, OutOfRangeError
from support import class_folders, encode, noise, small_voc

IMAGE = encode(noise(4, 4, 3))


def labelled(labels):
    return stoker.scan({"image": [IMAGE] * len(labels), "label": labels, "row": range(len(labels))}, keep="row")


def rows(data):
    return [sample["row"] for sample in data]


@given(st.lists(st.integers(0, 4), min_size=2, max_size=60), st.floats(0.01, 0.99), st.integers(0, 9), st.booleans())
def test_a_split_parts_all_samples_in_its_shares(labels, share, seed, stratify):
    rest, held_out = labelled(labels).split(share, seed=seed, stratify=stratify)
    assert sorted(rows(rest) + rows(held_out)) == list(range(len(labels)))
    assert len(held_out) == min(max(round(share * len(labels)), 1), len(labels) - 1)
    assert rest.classes == held_out.classes
    if stratify:
        assert np.abs(np.bincount(held_out.labels, minlength=5) - share * np.bincount(labels, minlength=5)).max() <= 1


def test_a_split_follows_its_seed_in_every_release():
    data = labelled([0, 1] * 10)
    assert [rows(data.split(0.2, seed=seed)[1]) for seed in (0, 1)] == [[6, 7, 8, 17], [2, 4, 10, 19]]


def test_indices_of_any_usual_form():
    data = labelled([0, 1, 0, 2])
    for indices in (
        [0, -2],
        np.array([0, 2], np.uint8),
        data.labels == 0,
        slice(0, 4, 2),
        iter([0, 2]),
        range(0, 4, 2),
    ):
        assert rows(data.select(indices)) == [0, 2]
    with pytest.raises(OutOfRangeError, match="index 4"):
        data.select([4])
    for wrong in ([], [0.5], [True], 3):
        with pytest.raises(ArgumentError):
            data.select(wrong)


def test_a_sum_goes_by_the_names_of_the_classes(tmp_path):
    joined = labelled(["dog", "fox"]) + labelled(["ant", "dog"])
    assert (joined.classes, joined.labels.tolist()) == (["dog", "fox", "ant"], [0, 1, 2, 0])
    assert (labelled([["a"], ["b"]]) + labelled([["c", "b"]])).labels.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 1]]
    folders = stoker.scan(class_folders(tmp_path / "pets", 2))
    for other, words in [
        (labelled([0.5]), "type of their labels"),
        (joined, "kept columns"),
        (stoker.scan(small_voc(tmp_path / "voc", 1)), "their kind"),
    ]:
        with pytest.raises(ArgumentError, match=words):
            folders + other


@pytest.mark.parametrize(("write", "targets"), [(shapes, ["polygons", "corners"]), (poses, ["keypoints"])])
@pytest.mark.filterwarnings("ignore::stoker.errors.DataWarning")
def test_targets_go_with_their_samples(tmp_path, write, targets):
    data, other = (stoker.scan(write(tmp_path / name), targets=targets) for name in "ab")
    np.testing.assert_equal(list(data.select([3, 1]) + other.select([0])), [data[3], data[1], other[0]])


def test_a_state_fits_only_the_same_selection():
    data = labelled([0, 0, 0])
    state = stoker.ClassificationLoader(data.select([0, 1]), batch_size=1).state_dict()
    stoker.ClassificationLoader(data.select([0, 1]), batch_size=1).load_state_dict(state)
    with pytest.raises(stoker.errors.StateError, match="other data"):
        stoker.ClassificationLoader(data.select([0, 2]), batch_size=1).load_state_dict(state)
