"""The timm example trains from either loader."""

import runpy
import sys

import numpy as np
import pytest

from support import TESTS, class_folders


@pytest.mark.parametrize("choice", [[], ["--dataloader"]])
def test_the_classifier_trains(choice, tmp_path, monkeypatch, capsys):
    options = ["--model", "test_resnet", "--size", "32", "--batch-size", "4", "--steps", "3", *choice]
    monkeypatch.setattr(sys, "argv", ["classifier", str(class_folders(tmp_path, 8)), *options])
    runpy.run_path(str(TESTS.parent / "examples" / "classifier.py"), run_name="__main__")
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(losses) == 3
    assert np.isfinite(losses).all()
