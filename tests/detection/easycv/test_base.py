"""`DetSourceBase`, as its subclasses use it."""

import os
import pickle
import threading
import time

import numpy as np
import pytest

import stoker
from stoker.detection import DetSourceBase
from stoker.errors import DataWarning
from support import encode, noise, run_python


def parse(item, classes):
    boxes = np.array([[1, 2, 5, 6]], np.float32)
    return {"filename": item, "gt_bboxes": boxes, "gt_labels": np.array([len(classes) - 1]), "more": {"of": [item]}}


class Source(DetSourceBase):
    def __init__(self, items, parse_fn=parse, **options):
        self.items = items
        super().__init__(classes=["a", "b"], parse_fn=parse_fn, **options)

    def get_source_iterator(self):
        return iter(self.items)


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(4)]
    for number, path in enumerate(paths):
        path.write_bytes(encode(noise(8, 10, 3, seed=number)))
    return list(map(str, paths))


def test_a_sample(files):
    source = Source(files)
    sample = source[np.int64(-1)]
    np.testing.assert_array_equal(sample["img"], noise(8, 10, 3, seed=3)[..., ::-1].astype(np.float32), strict=True)
    assert sample["img"].flags.c_contiguous
    assert (sample["img_shape"], sample["ori_img_shape"], sample["more"]) == (
        (8, 10, 3),
        (8, 10, 3),
        {"of": [files[3]]},
    )
    assert (sample["img_fields"], sample["bbox_fields"]) == (["img"], ["gt_bboxes"])
    assert (len(source), source.num_samples, source.CLASSES, source.rank, source.world_size) == (4, 4, ["a", "b"], 0, 1)
    info = {key: value.tolist() for key, value in source.get_ann_info(0).items()}
    assert info == {"bboxes": [[1, 2, 5, 6]], "labels": [1], "groundtruth_is_crowd": [0]}
    assert len(list(source)) == 4
    with pytest.raises(IndexError):
        source[4]


@pytest.mark.parametrize("processes", [0, 1, 3, None])
@pytest.mark.filterwarnings("ignore:This process")
def test_closures_run_in_order_on_any_number_of_processes(processes):
    lock = threading.Lock()

    def slow(item, classes):
        time.sleep(0.12 if item == 0 else 0.001 * (item % 3))
        return item % 7 and {"filename": str(item), "process": os.getpid(), "lock": lock if item == 50 else None}

    samples = Source(range(60), slow, num_processes=processes).samples_list
    assert [sample["filename"] for sample in samples] == [str(item) for item in range(60) if item % 7]
    if processes is not None:
        assert (len({sample["process"] for sample in samples}) > 1) == (processes > 1)


@pytest.mark.filterwarnings("ignore:This process")
def test_an_exception_in_the_parser_reaches_the_caller():
    class OwnError(Exception):
        pass

    def failing(item, classes):
        time.sleep(0.12 if item == 0 else 0)
        if item == 40:
            raise OwnError(item)

    with pytest.raises(OwnError, match="40"):
        Source(range(60), failing, num_processes=2)


@pytest.mark.parametrize("mode", [{}, {"cache_at_init": True}, {"cache_on_the_fly": True}])
@pytest.mark.parametrize("as_list", [False, True])
def test_nothing_a_caller_does_reaches_the_source(files, mode, as_list):
    source = Source([None, *files], lambda item, classes: item and parse(item, classes), **mode)
    assert not as_list or len(source.samples_list) == 4
    expected = pickle.dumps(source[1])
    sample = source[1]
    sample["img"][:] = sample["gt_bboxes"][:] = source.get_ann_info(1)["labels"][:] = 0
    sample["more"]["of"].clear()
    if mode:
        os.remove(files[1])
    assert pickle.dumps(source[1]) == expected
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(source))[1]["img"], source[1]["img"])


def test_only_one_cache_mode(files):
    with pytest.raises(ValueError, match="only one"):
        Source(files, cache_at_init=True, cache_on_the_fly=True)


def test_samples_list_can_be_edited_and_replaced(files):
    source = Source(files)
    source.samples_list[0]["extra"] = 1
    assert source[0]["extra"] == 1
    source.samples_list = source.samples_list[:1:-1]
    assert [sample["filename"] for sample in source] == [files[3], files[2]]


def test_retry_passes_thousands_of_broken_images_and_recovers(files, caplog):
    source = Source([files[0], *["absent.jpg"] * 2000])
    assert source[1]["filename"] == files[0]
    assert "absent.jpg" in caplog.text
    os.rename(files[0], files[1])
    for _ in range(2):
        with pytest.raises(ValueError, match="All samples failed to load"):
            source[5]
    os.rename(files[1], files[0])
    assert source[5]["filename"] == files[0]


def test_a_broken_image_does_not_stop_caching(files):
    with pytest.warns(DataWarning, match="absent.jpg: no such file"):
        source = Source(["absent.jpg", files[0]], cache_at_init=True)
    assert source[0]["filename"] == files[0]


def test_images_that_only_pillow_reads(tmp_path):
    (tmp_path / "a.ppm").write_bytes(encode(noise(8, 10, 3), "PPM"))
    np.testing.assert_array_equal(Source([tmp_path / "a.ppm"])[0]["img"], noise(8, 10, 3)[..., ::-1])


def test_the_loader_takes_a_source(files):
    (batch,) = stoker.DetectionLoader(Source(files), batch_size=4, size=(16, 20))
    assert [boxes.tolist() for boxes in batch["boxes"]] == [[[2, 4, 10, 12]]] * 4
    assert [labels.tolist() for labels in batch["labels"]] == [[1]] * 4
    assert pickle.loads(pickle.dumps(Source(files).to_annotations())).classes == ["a", "b"]


def test_post_processing_runs_on_reads_and_the_loader_says_that_it_skips_it(files):
    class Doubling(Source):
        def post_process_fn(self, result_dict):
            result_dict["gt_bboxes"] *= 2
            return super().post_process_fn(result_dict)

    source = Doubling(files, cache_on_the_fly=True)
    assert source[0]["gt_bboxes"].tolist() == source[0]["gt_bboxes"].tolist() == [[2, 4, 10, 12]]
    with pytest.warns(stoker.StokerWarning, match="does not run post_process_fn"):
        stoker.DetectionLoader(source, batch_size=1, size=8)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"gt_labels": [0, 1]}, "1 boxes, 2 labels"),
        ({"gt_labels": [-1]}, "not a label"),
        ({"gt_bboxes": [[1] * 5]}, "shape"),
    ],
)
def test_the_loader_names_a_sample_that_makes_no_sense(files, change, words):
    with pytest.raises(ValueError, match=rf"0\.png: .*{words}"):
        stoker.DetectionLoader(Source(files, lambda *given: parse(*given) | change), batch_size=1, size=8)


def test_neither_torch_nor_mmcv_is_imported():
    code = "import sys; from stoker.detection import DetSourceCoco; print({'torch', 'mmcv', 'cv2'} & {*sys.modules})"
    assert run_python(code) == "set()"


def test_a_subclass_can_send_the_parser_to_a_pool_of_its_own(files):
    class Own(Source):
        def build_samples(self, iterable, process_fn):
            return list(map(pickle.loads(pickle.dumps(process_fn)), iterable))

    assert len(Own(files)) == 4


def test_the_loader_says_that_it_skips_an_own_getitem_and_given_pixels(files):
    class Own(Source):
        def __getitem__(self, idx):
            return super().__getitem__(idx)

    with pytest.warns(stoker.StokerWarning, match="does not run __getitem__"):
        Own(files).to_annotations()
    with pytest.warns(stoker.StokerWarning, match="does not use the img"):
        Source(files, lambda *given: parse(*given) | {"img": noise(2, 2, 3)}).to_annotations()
