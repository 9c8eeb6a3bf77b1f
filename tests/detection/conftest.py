"""Small data sets written on the spot. Every image is 80 x 60."""

import io
import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pytest
from PIL import Image

from stoker.detection import Annotations, scan
from stoker.errors import DataWarning


def _jpeg() -> bytes:
    buffer = io.BytesIO()
    Image.new("RGB", (80, 60)).save(buffer, "JPEG")
    return buffer.getvalue()


def choices(annotations: Annotations) -> list[str]:
    """The notes that are warned of. The others only tell of targets."""
    return [note for note in annotations.notes if not note.startswith(("the files also hold", "the keypoints' sides"))]


class Dataset:
    """A folder to write files into and to scan."""

    JPEG = _jpeg()

    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, files: Mapping[str, str | bytes | dict[str, Any]]) -> None:
        for name, content in files.items():
            text = json.dumps(content) if isinstance(content, dict) else content
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode() if isinstance(text, str) else text)

    def images(self, *names: str) -> None:
        self.write(dict.fromkeys(names, self.JPEG))

    def scan(self, path: str = ".", **options: Any) -> Annotations:
        """Scans, and checks that there is one warning exactly if there is something to warn of."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = scan(self.root / path, **options)
        assert [warning.category for warning in caught] == [DataWarning] * bool(result.problems or choices(result))
        return result

    def rows(self, annotations: Annotations) -> dict[str, list[tuple[Any, ...]]]:
        """(class, x1, y1, x2, y2) for each box, by the image's path from the root."""
        return {
            Path(sample["filename"]).relative_to(self.root).as_posix(): [
                (annotations.classes[label], *(round(value, 3) for value in box))
                for label, box in zip(sample["gt_labels"], sample["gt_bboxes"].tolist(), strict=True)
            ]
            for sample in annotations
        }

    def clean_rows(self, path: str = ".", **options: Any) -> dict[str, list[tuple[Any, ...]]]:
        annotations = self.scan(path, **options)
        assert (annotations.problems, choices(annotations)) == ([], [])
        return self.rows(annotations)

    @staticmethod
    def voc(*objects: tuple[Any, ...], extra: str = "") -> str:
        """A file with the first of `objects` on line 2, and so on. By default there is one cat."""
        lines = [
            f"<object><name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for name, x1, y1, x2, y2 in objects or [("cat", 30, 15, 50, 45)]
        ]
        return "\n".join([f"<annotation>{extra}", *lines, "</annotation>\n"])

    @staticmethod
    def coco(*names: str, **lists: Any) -> dict[str, Any]:
        """One cat on each image, unless `lists` replace that."""
        return {
            "images": [{"id": id_, "file_name": name} for id_, name in enumerate(names, 1)],
            "annotations": [
                {"image_id": id_, "category_id": 1, "bbox": [30, 15, 20, 30]} for id_, _ in enumerate(names, 1)
            ],
            "categories": [{"id": 1, "name": "cat"}],
        } | lists


@pytest.fixture
def dataset(tmp_path: Path) -> Dataset:
    (tmp_path / "set").mkdir()
    return Dataset(tmp_path / "set")


_SAVED_AS: dict[str, Callable[[str], bytes]] = {
    "utf-8-bom": lambda text: text.encode("utf-8-sig"),
    "utf-16-bom": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank-end": lambda text: f"{text}\n \n\n".encode(),
    "dos-end-mark": lambda text: f"{text}\x1a".encode(),
}


@pytest.fixture(params=_SAVED_AS)
def saved(request: pytest.FixtureRequest) -> Callable[[str], bytes]:
    """Each of the ways in which editors save the same text."""
    return _SAVED_AS[request.param]


@pytest.fixture
def assert_problems() -> Callable[[Annotations, list[tuple[int | None, str]]], None]:
    """Checks that the problems are on just these lines, each with these words."""

    def check(annotations: Annotations, expected: list[tuple[int | None, str]]) -> None:
        assert [problem.line for problem in annotations.problems] == [line for line, _ in expected]
        for problem, (_, words) in zip(annotations.problems, expected, strict=True):
            assert words in problem.message

    return check
