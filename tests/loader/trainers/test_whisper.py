import runpy
import sys

from sounds import small_corpus
from support import TESTS


def test_the_example_fine_tunes_whisper(tmp_path, monkeypatch, capsys):
    """The model has Whisper's architecture and is tiny, so nothing is downloaded."""
    from tiny_models import save_whisper

    save_whisper(tmp_path / "model")
    options = ["--model", tmp_path / "model", "--output", tmp_path / "tuned", "--steps", 15, "--batch-size", 3]
    arguments = ["whisper.py", small_corpus(tmp_path / "data"), *options, "--learning-rate", 0.03]
    monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
    runpy.run_path(str(TESTS.parent / "examples/whisper.py"), run_name="__main__")
    before, after = map(float, capsys.readouterr().out.rpartition("validation loss ")[2].split()[:3:2])
    assert after < 0.85 * before
    assert (tmp_path / "tuned/model.safetensors").exists()
