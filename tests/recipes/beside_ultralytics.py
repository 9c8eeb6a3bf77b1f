"""The recipe beside Ultralytics' own loader, and inside its trainer. test_ultralytics.py runs this."""

import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp

import stoker
from manual import run_page
from offline_ultralytics import model, their_loader
from shapes import TASKS, write_shapes

SIZE = 96


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return {task: write_shapes(tmp_path_factory.mktemp(task), task, 160, 12, side=80) for task in TASKS}


def measures(loader, epochs=4):
    """For each measure of an image or of an instance, its values over some epochs."""
    found = {}
    for batch in (batch for _ in range(epochs) for batch in loader):
        images, boxes = batch["img"].float(), batch["bboxes"]
        values = {
            "brightness": images.mean((1, 2, 3)),
            "contrast": images.std((1, 2, 3)),
            "colourfulness": (images.amax(1) - images.amin(1)).mean((1, 2)),
            "corner": images[:, 0, 0, 0],
            "instances": torch.bincount(batch["batch_idx"].long(), minlength=len(images)),
            "class": batch["cls"][:, 0],
            **dict(zip(["x", "y", "width", "height", "angle"], boxes.T, strict=False)),
        }
        if "masks" in batch:
            values["covered"] = (batch["masks"] > 0).float().mean((1, 2))
        if "keypoints" in batch:
            points = batch["keypoints"]
            values |= {"visible": (points[..., 2] > 0).sum(1), "left to right": points[:, 2, 0] - points[:, 1, 0]}
        for name, column in values.items():
            found.setdefault(name, []).extend(column.tolist())
    return found


def differences(ours, theirs):
    """The measures whose distributions differ. Instances of one image are not independent, so the level is strict."""
    assert ours.keys() == theirs.keys()
    return [name for name in ours if ks_2samp(np.round(ours[name], 4), np.round(theirs[name], 4)).pvalue < 1e-4]


class TestBatches:
    @pytest.mark.parametrize(
        ("task", "settings"),
        [
            *((task, {}) for task in TASKS),
            ("detect", {"mosaic": 0.0, "flipud": 0.5, "scale": 0.9}),
            ("detect", {"mixup": 0.5, "cutmix": 0.5, "bgr": 0.5}),
            ("segment", {"copy_paste": 0.6, "degrees": 20.0, "shear": 5.0, "perspective": 0.001}),
            ("segment", {"copy_paste": 0.8, "copy_paste_mode": "mixup"}),
            ("obb", {"degrees": 90.0}),
        ],
    )
    def test_training_draws_from_the_same_distributions(self, data, task, settings):
        random.seed(0), np.random.seed(0), torch.manual_seed(0)  # noqa: NPY002
        ours = stoker.recipes.yolo(data[task], task=task, imgsz=SIZE, seed=0, **settings)
        assert differences(measures(ours), measures(their_loader(data[task], task=task, imgsz=SIZE, **settings))) == []

    @pytest.mark.parametrize("other", [{"scale": 0.2}, {"mosaic": 0.5}, {"hsv_v": 0.1}])
    def test_the_measures_can_tell_other_settings(self, data, other):
        loaders = (
            stoker.recipes.yolo(data["detect"], imgsz=SIZE, seed=n, **given) for n, given in enumerate([{}, other])
        )
        assert differences(*map(measures, loaders))

    @pytest.mark.parametrize(("imgsz", "overlap"), [(64, True), (256, True), (160, False)])
    @pytest.mark.parametrize("task", TASKS)
    def test_validation_gives_the_same_pixels_and_labels(self, data, task, imgsz, overlap):
        settings = {"task": task, "mode": "val", "imgsz": imgsz, "batch_size": 5, "overlap_mask": overlap}
        for ours, theirs in zip(
            stoker.recipes.yolo(data[task], **settings), their_loader(data[task], **settings), strict=True
        ):
            assert ours.keys() - theirs.keys() == {"indices", "valid"} and theirs.keys() <= ours.keys()  # noqa: PT018
            for key, column in theirs.items():
                if isinstance(column, torch.Tensor):
                    assert (key, ours[key].shape, ours[key].dtype) == (key, column.shape, column.dtype)
            assert sorted(ours["im_file"]) == sorted(theirs["im_file"])
            for number, file in enumerate(ours["im_file"]):
                self.assert_alike(ours, number, theirs, theirs["im_file"].index(file), overlap)

    def assert_alike(self, ours, our_number, theirs, their_number, overlap):
        assert (ours["img"][our_number].int() - theirs["img"][their_number]).abs().max() <= 2
        for key in ("ori_shape", "resized_shape", "ratio_pad"):
            assert_allclose(ours[key][our_number], theirs[key][their_number])
        sides = []
        for batch, number in ((ours, our_number), (theirs, their_number)):
            rows = {
                key: batch[key][batch["batch_idx"] == number] for key in ("cls", "bboxes", "keypoints") if key in batch
            }
            if "masks" in batch and overlap:
                rows["masks"] = batch["masks"][number] == torch.arange(1, len(rows["cls"]) + 1)[:, None, None]
            elif "masks" in batch:
                rows["masks"] = batch["masks"][batch["batch_idx"] == number] > 0
            sides.append({key: column[rows["bboxes"][:, 0].argsort()] for key, column in rows.items()})
        for key in sides[0].keys() - {"masks"}:
            assert_allclose(sides[0][key], sides[1][key], atol=1e-4)
        if "masks" in ours and ours["masks"].shape[-1] > 32:
            found, expected = (side["masks"] for side in sides)
            assert (found & expected).sum() / (found | expected).sum() > 0.85

    def test_real_photographs_have_the_same_pixels(self, real_data, tmp_path):
        for part in ("images", "labels"):
            (tmp_path / part).mkdir()
        for file in sorted((real_data / "voc100/JPEGImages").iterdir())[:8]:
            (tmp_path / "images" / file.name).write_bytes(file.read_bytes())
            (tmp_path / "labels" / f"{file.stem}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
        (description := tmp_path / "data.yaml").write_text("train: images\nval: images\nnames: [thing]\n")
        for imgsz in (320, 640):
            (ours,), (theirs,) = (
                make(description, mode="val", imgsz=imgsz) for make in (stoker.recipes.yolo, their_loader)
            )
            gaps = (ours["img"].int() - theirs["img"][list(map(theirs["im_file"].index, ours["im_file"]))]).abs()
            assert gaps.max() <= 2
            assert gaps.float().mean() < 0.2


class TestTrainer:
    def test_the_page_of_the_manual_runs(self, tmp_path, monkeypatch):
        monkeypatch.chdir(write_shapes(tmp_path, "detect", 4, 2, side=64).parent)
        trainer = run_page("docs/trainers/ultralytics.md", folder=tmp_path)["model"].trainer
        assert (trainer.train_loader.loader.stats()["samples"], trainer.validator.seen) == (4, 2)
        assert (tmp_path / "mosaics.png").exists()

    @pytest.mark.parametrize(("task", "family"), [*((task, "yolo11n") for task in TASKS), ("segment", "yolo26n")])
    def test_it_trains_and_validates_from_stoker(self, tmp_path, task, family):
        description = write_shapes(tmp_path / "data", task, 8, 3, side=64)
        learner, epochs = model(task, family), []
        learner.add_callback(
            "on_train_epoch_end",
            lambda trainer: epochs.append(
                (trainer.train_loader.loader.mosaic, trainer.train_loader.loader.stats()["samples"])
            ),
        )
        settings = {
            "epochs": 2,
            "close_mosaic": 1,
            "imgsz": 64,
            "batch": 4,
            "plots": task == "detect",
            "save_json": task == "detect",
        }
        learner.train(data=description, trainer=stoker.recipes.ultralytics_trainer(task), project=tmp_path, **settings)
        assert epochs == [(1, 8), (0, 16)]
        # Twice in training, and once for the best weights.
        assert learner.trainer.test_loader.loader.stats()["samples"] == 3 * 3
        assert learner.trainer.validator.seen == 3
        assert all(map(np.isfinite, learner.trainer.label_loss_items(learner.trainer.tloss).values()))
        assert not list((tmp_path / "data").rglob("*.cache"))

    @pytest.mark.filterwarnings("ignore::stoker.errors.DataWarning")
    def test_lists_of_folders_are_read_and_a_stand_in_is_not_validated(self, tmp_path):
        description = write_shapes(tmp_path / "data", "segment", 6, 4, side=64)
        description.write_text(
            description.read_text().replace('train: "images/train"', "train: [images/train, images/val]")
        )
        learner, broken = model("segment"), tmp_path / "data/images/val/0001.png"
        learner.add_callback("on_train_epoch_end", lambda _: broken.write_bytes(b""))
        trainer = stoker.recipes.ultralytics_trainer("segment")
        learner.train(data=description, trainer=trainer, project=tmp_path, epochs=1, imgsz=64, batch=5, plots=False)
        assert (len(learner.trainer.train_loader.dataset), learner.trainer.validator.seen) == (10, 3)

    @pytest.mark.filterwarnings("ignore::stoker.errors.DataWarning")
    @pytest.mark.parametrize("classes", [None, [1, 2]])
    def test_a_single_class_has_the_rows_of_every_class(self, tmp_path, classes):
        description, learner = write_shapes(tmp_path / "data", "detect", 4, side=64), model("detect")
        rows = [row for file in (tmp_path / "data/labels").rglob("*.txt") for row in file.read_text().splitlines()]
        # The description's names go before those of a stale list.
        (tmp_path / "data/labels/train/classes.txt").write_text("rectangle\n")
        settings = {"single_cls": True, "classes": classes, "epochs": 1, "imgsz": 64, "plots": False}
        learner.train(data=description, trainer=stoker.recipes.ultralytics_trainer(), project=tmp_path, **settings)
        kept = sum(classes is None or int(row[0]) in classes for row in rows)
        assert learner.trainer.validator.metrics.nt_per_class.tolist() == [kept]

    def test_grey_data_trains_a_model_of_one_channel(self, tmp_path):
        description, learner = write_shapes(tmp_path / "data", "detect", 4, side=64), model("detect")
        description.write_text(description.read_text() + "\nchannels: 1\n")
        settings = {"epochs": 1, "imgsz": 64, "plots": False}
        learner.train(data=description, trainer=stoker.recipes.ultralytics_trainer(), project=tmp_path, **settings)
        assert next(iter(learner.trainer.train_loader))["img"].shape[1:] == (1, 64, 64)

    def test_a_bad_row_is_reported_under_the_user_s_paths(self, tmp_path):
        description = write_shapes(tmp_path / "data", "detect", 4, side=64)
        (tmp_path / "data/labels/train/0002.txt").write_text("7 0.5 0.5 0.2 0.2\n")
        settings = {"model": "yolo11n.yaml", "data": description, "project": tmp_path}
        trainer = stoker.recipes.ultralytics_trainer()(overrides=settings)
        trainer.stride = 32
        with pytest.warns(stoker.errors.DataWarning, match="(?s)^[^:]*images/train: 1 problem.*0002.txt:1: the class"):
            trainer.get_dataloader(trainer.data["train"], rank=-1)

    def test_missing_polygons_are_reported_in_the_user_s_words(self, tmp_path):
        description = write_shapes(tmp_path / "data", "detect", 4, side=64)
        settings = {"model": "yolo11n-seg.yaml", "data": description, "project": tmp_path}
        trainer = stoker.recipes.ultralytics_trainer("segment")(overrides=settings)
        with pytest.raises(stoker.StokerError, match=f"^{description}: the task segment needs polygons"):
            trainer.get_dataloader(trainer.data["train"], rank=-1)

    @pytest.mark.parametrize(("task", "other"), [("segment", "detect"), ("detect", "pose")])
    def test_the_trainer_of_another_task_is_refused(self, task, other):
        with pytest.raises(stoker.errors.ArgumentError, match=f"the model's task is {task}, and this is .*{other}"):
            model(task).train(data="data.yaml", trainer=stoker.recipes.ultralytics_trainer(other))
