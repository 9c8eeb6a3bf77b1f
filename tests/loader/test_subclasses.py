"""A user's subclass keeps the attributes that it had before the loader had settings of those names."""

import pickle

import pytest

import stoker
from stoker.loader import old_pickles


class Mine(stoker.DetectionLoader):
    def __init__(self, data):
        self.train = "before"
        super().__init__(data, batch_size=2, size=16, train=True)


def test_a_subclass_may_own_train(annotations):
    loader = Mine(annotations)
    assert (loader.train, loader.shuffle) == ("before", True)
    loader.train = "after"
    assert pickle.loads(pickle.dumps(loader)).train == "after"
    with pytest.raises(AttributeError, match="fixed"):
        stoker.DetectionLoader(annotations, batch_size=2, size=16).train = True


def test_an_old_pickle_keeps_a_subclass_s_train():
    options = old_pickles.Options(2, True, 0, 1, False, 0, 1, None, None)
    old = {"_options": options, "_state": {}, "_annotations": None, "train": "mine"}
    assert old_pickles.upgraded(old)["train"] == "mine"


class WithTargets(stoker.DetectionLoader):
    def __init__(self, data):
        super().__init__(data, batch_size=2, size=16)
        self.targets = [1, 2, 3]

    def fit(self):
        return "mine"


def test_a_subclass_may_own_the_names_of_later_settings(annotations):
    loader = pickle.loads(pickle.dumps(WithTargets(annotations)))
    assert (loader.targets, loader.fit(), next(iter(loader))["images"].shape) == ([1, 2, 3], "mine", (2, 3, 16, 16))
