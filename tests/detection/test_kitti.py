"""KITTI: the download's layout, its lists, and bad rows."""

import pytest

CAR = "Car 0.00 0 1.85 10 20 30 40 1.67 1.87 3.69 -16.53 2.39 58.49 1.57"


@pytest.mark.parametrize(("labels", "images"), [("", ""), ("data_object_label_2/", "data_object_image_2/")])
@pytest.mark.parametrize("format", [None, "kitti"])
def test_the_download_is_read_from_its_root(dataset, labels, images, format):
    ignored = "DontCare -1 -1 -10 1 2 3 4 -1 -1 -1 -1000 -1000 -1000 -10"
    dataset.write({f"{labels}training/label_2/0.txt": f"{CAR}\n{ignored}", "training/calib/0.txt": "P0: 7 0 6"})
    dataset.images(f"{images}training/image_2/0.png", f"{images}training/image_3/0.png", "testing/image_2/0.png")
    rows = [("Car", 10, 20, 30, 40), ("DontCare", 1, 2, 3, 4)]
    assert dataset.clean_rows(format=format) == {f"{images}training/image_2/0.png": rows}
    assert dataset.scan()[0]["groundtruth_is_crowd"].tolist() == [False, True]


def test_lists_split_the_training_folder_and_the_test_list_does_not(dataset):
    dataset.write({f"training/label_2/{number}.txt": CAR for number in (0, 1)})
    dataset.write({"ImageSets/train.txt": "0", "ImageSets/val.txt": "1", "ImageSets/test.txt": "0"})
    dataset.images("training/image_2/0.png", "training/image_2/1.png")
    assert list(dataset.rows(dataset.scan())) == ["training/image_2/0.png"]
    assert list(dataset.clean_rows(split="val")) == ["training/image_2/1.png"]
    assert list(dataset.clean_rows("ImageSets/val.txt")) == ["training/image_2/1.png"]
    with pytest.raises(ValueError, match="no split"):
        dataset.scan(split="test")
    with pytest.raises(ValueError, match="test images"):
        dataset.scan("ImageSets/test.txt")


def test_rows_may_have_a_score_no_3d_values_or_a_long_name(dataset):
    rows = [f"{CAR} 0.9", "Car\t0\t0\t0\t10\t20\t30\t40", CAR.replace("Car", "Fire truck"), CAR.replace(".", ",")]
    dataset.write({"label_2/0.txt": "\n".join(rows), "label_2/1.txt": ""})
    dataset.images("image_2/0.png", "image_2/1.png")
    expected = [(name, 10, 20, 30, 40) for name in ("Car", "Car", "Fire truck", "Car")]
    assert dataset.clean_rows() == {"image_2/0.png": expected, "image_2/1.png": []}


def test_a_bad_row_costs_only_itself(dataset, assert_problems):
    rows = {
        "Car 0 0 1": "4 columns",
        CAR.replace(" 30 ", " x "): '"x"',
        CAR.replace(" 30 ", " 5 "): "no area",
        f"0 1 {CAR}": "17 columns",
        f"7 {CAR}".replace("0.00", "0.5"): "occlusion",
    }
    dataset.write({"label_2/0.txt": "\n".join([*rows, CAR]), "label_2/1.txt": CAR})
    dataset.images("image_2/0.png")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"image_2/0.png": [("Car", 10, 20, 30, 40)]}
    assert_problems(annotations, [*enumerate(rows.values(), 1), (None, "no image")])
