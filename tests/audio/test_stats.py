"""`stoker stats` of speech."""

import json

import numpy as np

from sounds import small_corpus
from stoker.audio import LogMel, Manifest
from stoker.cli import main
from stoker.reference.audio import raw_log_mels


def test_the_figures_are_those_of_the_reference_on_any_threads(tmp_path, capsys):
    path = small_corpus(tmp_path, 6)
    (tmp_path / "clips" / "05.wav").write_text("broken")
    rows = np.hstack([raw_log_mels(LogMel()._settings, Manifest(path).load(index)[0]) for index in range(5)])
    printed = []
    for threads in ("1", "3"):
        assert main(["stats", str(path), "--json", "--threads", threads]) == 0
        printed.append(capsys.readouterr())
    found = json.loads(printed[0].out)
    assert printed[0].out == printed[1].out
    np.testing.assert_allclose([found["mean"], found["std"]], [rows.mean(1), rows.std(1)], atol=1e-3)
    assert found["clips"] == 5
    assert "05.wav" in printed[0].err
