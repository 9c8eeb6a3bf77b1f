"""Mixup, cutmix, label smoothing and repeated augmentation."""

import pickle

import numpy as np
import pytest
from scipy import stats

import stoker
from stoker.errors import ArgumentError
from support import class_folders


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("classes"), 24)


def loader(folder, **options):
    return stoker.ClassificationLoader(
        folder, **{"batch_size": 6, "size": (20, 30), "train": True, "seed": 2} | options
    )


def share_of_opposite(soft, hard, smoothing=0.0):
    rows = np.flatnonzero(hard != hard[::-1])
    return (soft[rows[0], hard[::-1][rows[0]]] - smoothing / 2) / (1 - smoothing) if len(rows) else None


@pytest.mark.parametrize("layout", [{}, {"channels_last": True}])
@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
def test_images_and_labels_have_the_same_share_of_their_opposites(simd, folder, kind, layout):
    for plain, mixed in zip(
        loader(folder, **layout), loader(folder, **{kind: 1}, label_smoothing=0.2, **layout), strict=True
    ):
        if (share := share_of_opposite(mixed["labels"], plain["labels"], 0.2)) is None:
            continue
        smooth = np.eye(2)[plain["labels"]] * 0.8 + 0.1
        np.testing.assert_allclose(mixed["labels"], smooth * (1 - share) + smooth[::-1] * share, atol=1e-6)
        weights = share
        if kind == "cutmix":
            weights = (mixed["images"] != plain["images"]).any(axis=(0, 3 if layout else 1), keepdims=True)
            assert weights.mean() == pytest.approx(share, abs=1e-6)
        np.testing.assert_allclose(
            mixed["images"], plain["images"] * (1 - weights) + plain["images"][::-1] * weights, atol=1e-5
        )


def test_shares_are_drawn_as_by_timm(folder):
    import torch
    from timm.data import Mixup

    made, theirs = loader(folder, mixup=0.8, cutmix=1), Mixup(0.8, 1, label_smoothing=0, num_classes=2)
    labels = np.array([name.split("/")[-2] == "dog" for name in made.files], int)
    ours = [share_of_opposite(batch["labels"], labels[batch["indices"]]) for _ in range(200) for batch in made]
    np.random.seed(0)  # noqa: NPY002
    expected = [float(theirs(torch.zeros(2, 1, 20, 30), torch.tensor([0, 1]))[1][0, 1]) for _ in range(2000)]
    assert stats.ks_2samp([share for share in ours if share is not None], expected).pvalue > 1e-3


def test_mixing_can_be_turned_off_and_labels_stay_soft(folder):
    made = loader(folder, mixup=1)
    made.mixup = 0
    batch, plain = next(iter(pickle.loads(pickle.dumps(made)))), next(iter(loader(folder)))
    np.testing.assert_array_equal(batch["images"], plain["images"])
    np.testing.assert_array_equal(batch["labels"], np.eye(2)[plain["labels"]])
    with pytest.raises(AttributeError, match="no setting mixup"):
        loader(folder).mixup = 1


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("batch_size", "repeats"), [(6, 3), (8, 3), (7, 2), (5, 4)])
def test_repeats_keep_the_steps_of_an_epoch_and_draw_anew(folder, batch_size, repeats, drop_last):
    made, seen = loader(folder, batch_size=batch_size, repeats=repeats, drop_last=drop_last), set()
    assert len(made) == len(loader(folder, batch_size=batch_size, drop_last=drop_last))
    for _ in range(25):
        batches = list(made)
        assert {len(column) for batch in batches[: None if drop_last else -1] for column in batch.values()} == {
            batch_size
        }
        distinct = [np.unique(batch["indices"]) for batch in batches]
        assert len(distinct[0]) == -(-batch_size // repeats)
        assert len(np.unique(np.concatenate(distinct))) == sum(map(len, distinct))
        assert len({image.tobytes() for image in batches[0]["images"]}) == batch_size
        assert [made.classes[label] for label in batches[0]["labels"]] == [
            made.files[index].split("/")[-2] for index in batches[0]["indices"]
        ]
        seen.update(*distinct)
    assert seen == set(range(24))


def test_repeats_resume(folder):
    batches = iter(made := loader(folder, repeats=3, mixup=1))
    next(batches)
    (resumed := loader(folder, repeats=3, mixup=1)).load_state_dict(made.state_dict())
    np.testing.assert_equal(list(resumed), list(batches))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 2, "train": False}, "only some of the images"),
        ({"repeats": 7}, "repeats"),
        ({"label_smoothing": 2}, "label_smoothing"),
        ({"mixup": -1}, "mixup"),
        ({"interpolation": "lanczos"}, "area, bilinear or bicubic"),
    ],
)
def test_bad_settings_are_refused(folder, options, message):
    with pytest.raises(ArgumentError, match=message):
        loader(folder, **options)
