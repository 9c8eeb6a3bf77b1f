"""The examples in the manual run."""

import re

import pytest

from clips import babble, write_clips
from corpora import librispeech
from support import TESTS, class_folders, small_voc

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [
    page for page in [TESTS.parent / "README.md", *TESTS.parent.glob("docs/*.md")] if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_a_page_runs(page, tmp_path, monkeypatch):
    lists = small_voc(tmp_path / "VOC2012", 20, ".jpg") / "ImageSets" / "Main"
    lists.mkdir(parents=True)
    (lists / "train.txt").write_text("".join(f"{index:04}\n" for index in range(20)))
    write_clips(tmp_path / "speech", [babble(4000 + 500 * seed, seed) for seed in range(16)])
    librispeech(tmp_path / "LibriSpeech" / "dev-clean", 8)
    class_folders(tmp_path / "pets-by-class", 10)
    monkeypatch.chdir(tmp_path)
    examples, names = EXAMPLE.findall(page.read_text()), {"step": lambda images, boxes, labels: None}
    assert examples
    for example in examples:
        exec(example, names)
