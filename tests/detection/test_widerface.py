"""WIDER FACE: the download's layout, counts, and bad rows."""

import pytest

ROW = "1 2 3 4 0 0 0 0 0 0 \n"
FACE = ("face", 1, 2, 4, 6)


@pytest.mark.parametrize("path", [".", "wider_face_split"])
def test_the_download_is_read_from_its_root(dataset, path):
    dataset.write(
        {
            "wider_face_split/wider_face_train_bbx_gt.txt": f"0--A/a.jpg\n2\n{ROW}1 2 3 4 0 0 0 1 0 0\n",
            "wider_face_split/wider_face_val_bbx_gt.txt": f"0--A/a.jpg\n1\n{ROW}",
            "wider_face_split/wider_face_test_filelist.txt": "0--A/a.jpg\n0--A/b.jpg\n",
            "wider_face_split/readme.txt": "File name\nNumber of boxes\n",
        }
    )
    dataset.images("WIDER_train/images/0--A/a.jpg", "WIDER_val/images/0--A/a.jpg")
    assert dataset.scan(path)[0]["groundtruth_is_crowd"].tolist() == [False, True]
    assert dataset.clean_rows(path, split="val") == {"WIDER_val/images/0--A/a.jpg": [FACE]}


def test_a_count_of_zero_may_have_a_dummy_row(dataset):
    dataset.write({"gt.txt": f"a.jpg\n0\n{'0 ' * 10}\nb.jpg\n0\nc d.jpg\n1\n1 2 3 4"})
    dataset.images("a.jpg", "b.jpg", "c d.jpg")
    assert dataset.clean_rows() == {"a.jpg": [], "b.jpg": [], "c d.jpg": [FACE]}


def test_faults_never_move_faces_to_another_image(dataset, assert_problems):
    text = f"a.jpg\n5\n{ROW}1 2 0 0\n1 x 3 4\n1 2 3\nb.jpg\n1\n{ROW}1\n{ROW}c.jpg\nd.jpg\n{ROW}e.jp\n1\n{ROW}"
    dataset.write({"gt.txt": text})
    dataset.images("a.jpg", "b.jpg", "c.jpg", "d.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": [FACE], "b.jpg": [FACE], "d.jpg": [FACE]}
    of_rows = [(1, "count of 5"), (4, "no area"), (5, '"x"'), (6, "3 columns"), (10, "no image"), (11, "no image")]
    assert_problems(annotations, [*of_rows, (12, "no faces"), (13, "no count"), (15, "not found")])


def test_datumaros_variant_is_warned_of(dataset, assert_problems):
    dataset.write({"labels.txt": "face\n", "wider_face_split/wider_face_train_bbx_gt.txt": f"a.jpg\n1\n{ROW}"})
    dataset.images("WIDER_train/images/a.jpg")
    assert_problems(dataset.scan(), [(1, "CVAT or Datumaro")])
