"""The examples in the manual run."""

import math
import re
from pathlib import Path

import pytest

import stoker
import stoker.imgaug.augmenters as iaa
from clips import babble, write_clips
from corpora import librispeech
from manual import ROOT, SHRUNK, run_page
from support import class_folders, small_voc

#: The pages that train have tests of their own: below, and for Ultralytics in `beside_ultralytics.py`.
PAGES = sorted(
    {
        str(page.relative_to(ROOT))
        for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
        if "```python" in page.read_text()
    }
    - SHRUNK.keys()
)


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The working directory has the data sets that the manual names."""
    lists = small_voc(tmp_path / "VOC2012", 20, ".jpg") / "ImageSets" / "Main"
    lists.mkdir(parents=True)
    (lists / "train.txt").write_text("".join(f"{index:04}\n" for index in range(20)))
    small_voc(tmp_path / "my-data", 5, ".jpg")
    write_clips(tmp_path / "speech", [babble(4000 + 500 * seed, seed) for seed in range(16)])
    librispeech(tmp_path / "LibriSpeech" / "dev-clean", 8)
    class_folders(tmp_path / "pets-by-class", 10)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _one_torch_thread():
    """On tensors this small, further threads would only spin."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page, data):
    run_page(page, step=lambda images, boxes, labels: None)


@pytest.mark.usefixtures("data", "_one_torch_thread")
class TestTraining:
    def test_the_tutorial(self, capsys):
        names = run_page("docs/tutorial.md")
        assert 0 < names["total"] < math.inf
        assert re.search(r"mAP at IoU 0.5: [01]\..*\n\d+ of \d+ detections", capsys.readouterr().out)
        assert Path("detector.pt").exists()

    @pytest.mark.parametrize("trainer", ["torch", "accelerate"])
    def test_a_loop_trains_and_then_finds_its_checkpoint(self, trainer, capsys):
        for is_resumed in (False, True):
            assert ("loss" in run_page(f"docs/trainers/{trainer}.md")) != is_resumed
            assert "on 2 images" in capsys.readouterr().out

    def test_lightning_and_fabric(self):
        names = run_page("docs/trainers/lightning.md")
        assert 0 <= names["trainer"].callback_metrics["accuracy"] <= 1
        assert names["train_loader"].stats()["samples"] == names["loader"].stats()["samples"] == 8

    def test_timm(self, capsys):
        assert run_page("docs/trainers/timm.md")["loss"].isfinite()
        assert "Python" not in capsys.readouterr().out

    @pytest.mark.parametrize(
        ("page", "model"), [("detr", "facebook/detr-resnet-50"), ("whisper", "openai/whisper-tiny")]
    )
    def test_transformers(self, page, model, capsys):
        import tiny_models

        getattr(tiny_models, f"save_{page}")(model)
        assert run_page(f"docs/trainers/{page}.md")["trainer"].state.global_step == 1
        assert 0 < float(capsys.readouterr().out.rpartition("validation loss")[2].split()[0]) < math.inf


def test_the_changed_lines_of_the_readme(data):
    yolo, timm, whisper = re.findall(r"^\+ (.*)", (ROOT / "README.md").read_text(), re.M)
    assert yolo in (ROOT / "docs/trainers/ultralytics.md").read_text()
    assert timm in (ROOT / "docs/trainers/timm.md").read_text()
    names = {"stoker": stoker, "WhisperLogMel": stoker.audio.WhisperLogMel, "clips": "LibriSpeech/dev-clean"}
    exec(whisper, names := names | {"collate": lambda batch: batch["features"]})
    assert next(iter(names["loader"])).shape == (8, 80, 3000)


def test_the_reference_lists_every_augmenter():
    modules = {"": iaa, "pillike.": iaa.pillike, "imgcorruptlike.": iaa.imgcorruptlike}
    expected = {
        prefix + name
        for prefix, module in modules.items()
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, iaa.Augmenter) and prefix[:-1] in value.__module__
        if value is not iaa.Augmenter and not name.startswith("_")
    }
    table = (ROOT / "docs/reference/augmenters.md").read_text().partition("|")[2]
    assert set(re.findall("`(.+?)`", table)) == expected
