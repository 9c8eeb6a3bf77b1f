"""Each quick way through a file gives what the thorough way does."""

import json
import random

import numpy as np
import pytest
from hypothesis import given, strategies as st

from stoker import StokerError, _native


def outcome(dataset, name, **options):
    try:
        annotations = dataset.scan(name, **options)
    except StokerError as error:
        return type(error), str(error).partition(" near ")[0]
    return annotations.to_arrow().to_pylist(), annotations.problems


def both_ways(switch, dataset, name, **options):
    """The outcomes without that quick path, and with it."""
    _native.switch_quick_path(switch, False)
    try:
        without = outcome(dataset, name, **options)
    finally:
        _native.switch_quick_path(switch, True)
    return without, outcome(dataset, name, **options)


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 3), st.sampled_from(["", *'<>/ "1x.!?:', "<a/>", "</name>"])),
        max_size=2,
    )
)
def test_plain_xml_reads_as_it_does_through_the_parser(dataset, edits):
    dataset.images("a.jpg")
    xml = dataset.voc(("cat", 1, 2.5, 30, 40), ("dog", 5, 5, 5, 9), extra="<size><width>80</width><depth/></size>")
    for place, cut, text in edits:
        at = 12 + int(place * (len(xml) - 30))
        xml = xml[:at] + text + xml[at + cut :]
    dataset.write({"a.xml": xml})
    without, quick = both_ways("plain_xml", dataset, "a.xml")
    assert quick == without


@given(st.floats(0, 1), st.integers(0, 2), st.sampled_from(["", *'" ,:{}01.-e\\', "\\u0061", "null"]))
def test_plain_json_reads_what_the_parser_accepts_as_that_does(dataset, place, cut, text):
    """The quick path checks only the brackets of a list of numbers that it passes over, so it may accept more."""
    dataset.images("a.jpg", "b.jpg")
    document = json.dumps(dataset.coco("a.jpg", "b.jpg"))
    at = int(place * len(document))
    dataset.write({"a.json": document[:at] + text + document[at + cut :]})
    without, quick = both_ways("plain_json", dataset, "a.json")
    assert quick == without or "invalid JSON" in without[1]


@given(st.floats(0, 1), st.integers(0, 2), st.sampled_from(["", *" ,1.-e[]", "],[", "1234567890123456789"]))
def test_plain_polygons_read_as_they_do_through_the_parser(dataset, place, cut, text):
    dataset.images("a.jpg")
    rings = "[[1.25,-2,30.5,4.123456789012345678, 5 , 6],\n[ 1,2,3,4,5,6,7,8 ]]"
    at = int(place * len(rings))
    annotation = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "segmentation": "RINGS"}
    document = json.dumps(dataset.coco("a.jpg", annotations=[annotation]))
    dataset.write({"a.json": document.replace('"RINGS"', rings[:at] + text + rings[at + cut :])})
    without, quick = both_ways("plain_json", dataset, "a.json", targets=["polygons"])
    assert quick == without or "invalid JSON" in without[1]


def large_coco(dataset, decoy):
    """About five chunks, with bad rows throughout and `decoy` to mislead guesses at where an item starts."""
    rng = random.Random(0)
    names = [f"{number}.jpg" for number in range(20)]
    dataset.images(*names)
    annotations = [
        {
            "note": decoy,
            "segmentation": [[round(rng.uniform(0, 60), 2) for _ in range(10)] * 9],
            "image_id": rng.choice([int, str, float])(rng.randint(1, 20)),
            "category_id": 1,
            "bbox": [rng.uniform(0, 9), index % 50, 7.25, 0 if index % 997 == 0 else 3],
        }
        for index in range(12_000)
    ]
    return dataset.coco(*names, annotations=annotations, extra=annotations[:3000])


@pytest.mark.parametrize("decoy", [None, '}, {"image_id": 1}, {', [{"image_id": 1}, {"image_id": 2}, {"image_id": 3}]])
@pytest.mark.parametrize(("indent", "encoding"), [(None, "utf-8-sig"), (0, "utf-8"), (None, "utf-16")])
def test_a_coco_file_of_many_chunks(dataset, decoy, indent, encoding):
    document = large_coco(dataset, decoy)
    text = json.dumps(document, indent=indent)
    dataset.write({"a.json": text.encode(encoding)})
    annotations = dataset.scan("a.json", threads=3)
    for id, row in enumerate(annotations, 1):
        boxes = np.array([a["bbox"] for a in document["annotations"] if float(a["image_id"]) == id and a["bbox"][3]])
        np.testing.assert_array_equal(
            row["gt_bboxes"], np.float32(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))
        )
    starts = [number for number, line in enumerate(text.splitlines()) if line.startswith('"note"')]
    assert [(problem.line, problem.message.partition(":")[0]) for problem in annotations.problems] == [
        (1 if indent is None else starts[index], f"annotations[{index}]") for index in range(0, 12_000, 997)
    ]


def test_broken_json_in_a_late_chunk_is_named_by_its_line(dataset):
    lines = json.dumps(large_coco(dataset, None), indent=0).splitlines()
    broken = [number for number, line in enumerate(lines) if line.startswith('"category_id"')][11_000]
    lines[broken] = '"category_id": 01,'
    dataset.write({"a.json": "\n".join(lines)})
    with pytest.raises(ValueError, match=rf"a\.json:{broken + 1}: invalid JSON"):
        dataset.scan("a.json")


@pytest.mark.parametrize("rows", [1, 227, 228, 1820, 1821, 5000])
def test_label_files_around_the_sizes_of_a_read(dataset, rows):
    dataset.images("images/a.jpg")
    dataset.write({"labels/a.txt": "0 0.5 0.5 0.2 0.2\n" * rows})
    assert len(dataset.clean_rows()["images/a.jpg"]) == rows
