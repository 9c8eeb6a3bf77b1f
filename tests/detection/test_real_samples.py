"""Real data sets against their expected results, where the shared data is at hand."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

from stoker.detection import scan
from stoker.errors import DataWarning
from support import SHARED

EXPECTED = [
    pytest.param(path, id=path.relative_to(SHARED).as_posix())
    for path in sorted(SHARED.glob("**/expected*.json"))
    if path.parent.name != "images"  # That one describes image files, and no scan.
] or [pytest.param(None, marks=pytest.mark.skip(reason=f"there are no samples in {SHARED}"))]


@pytest.mark.parametrize("name_format", [False, True])
@pytest.mark.parametrize("path", EXPECTED)
def test_a_sample_gives_its_expected_result(path: Path, name_format: bool) -> None:
    expected = json.loads(path.read_bytes())
    options = expected["scan"] | ({"format": expected["format"]} if name_format else {})
    for key in {"path", "image_root"} & options.keys():
        options[key] = path.parent / options[key]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        annotations = scan(**options)

    assert [warning.category for warning in caught] == [DataWarning] * bool(expected["problem_files"])
    assert annotations.format == expected["format"]
    assert annotations.classes == expected["classes"]
    assert sorted({Path(problem.file).name for problem in annotations.problems}) == expected["problem_files"]
    assert sorted(Path(sample["filename"]).name for sample in annotations) == sorted(expected["per_image"])
    for sample in annotations:
        image = Path(sample["filename"])
        rows = expected["per_image"][image.name]
        assert image.is_absolute()
        assert image.is_file()
        assert [annotations.classes[label] for label in sample["gt_labels"]] == [row[0] for row in rows]
        assert sample["groundtruth_is_crowd"].tolist() == [bool(row[5]) for row in rows]
        boxes = np.reshape([row[1:5] for row in rows], (-1, 4))
        np.testing.assert_allclose(sample["gt_bboxes"], boxes, atol=2e-3)
