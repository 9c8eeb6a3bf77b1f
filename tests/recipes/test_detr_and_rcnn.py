"""The recipes for the detectors of Transformers and torchvision, which take their batches as they are."""

import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug.augmenters as iaa
from outlined import HOOK, SHAPE, poses, shapes, write_coco
from stoker.errors import ArgumentError
from stoker.program import Program, nodes
from support import encode, smooth, write_voc

torch = pytest.importorskip("torch")


def output_of(node, shape, position=0):
    plan = json.loads(Program("step", node).native.plan([(0, 1, position)], (*shape, 3), np.dtype("uint8")))
    output = plan["steps"][-1]["output"] if plan["steps"] else plan["input"]
    return output["height"], output["width"]


def losses_fall(model, batches, loss_of):
    optimiser, losses = torch.optim.AdamW(model.parameters(), 1e-3), []
    for batch in batches:
        optimiser.zero_grad()
        (loss := loss_of(batch)).backward()
        optimiser.step()
        losses.append(loss.item())
    return np.isfinite(losses).all() and min(losses[1:]) < losses[0]


@given(st.tuples(st.integers(20, 2000), st.integers(20, 2000)), st.integers(50, 900))
def test_the_resize_has_the_size_of_transformers(shape, side):
    theirs = pytest.importorskip("transformers.image_transforms").get_size_with_aspect_ratio
    assert output_of(nodes.resize_short_side(side, 1333), shape) == theirs(shape, side, 1333)


def test_the_crop_takes_every_size_that_the_image_has():
    sizes = np.array([output_of(nodes.random_size_crop(4, 8), (6, 20), position) for position in range(200)])
    assert (set(sizes[:, 0]), set(sizes[:, 1])) == ({4, 5, 6}, {4, 5, 6, 7, 8})
    assert output_of(nodes.random_size_crop(4, 8), (2, 3)) == (2, 3)


def test_validation_batches_are_those_of_the_processor(tmp_path):
    processor = pytest.importorskip("transformers").DetrImageProcessor(size={"shortest_edge": 96, "longest_edge": 160})
    images, box = [smooth(60, 80), smooth(90, 45, 1), smooth(300, 200, 2, grain=64)], (5, 10, 30, 40)
    write_voc(tmp_path, [(encode(image), [box]) for image in images])
    (batch,) = stoker.recipes.detr(tmp_path, mode="val", batch_size=3, short_side=96)
    expected = processor(images=images, return_tensors="pt")
    assert list(batch) == ["pixel_values", "pixel_mask", "labels"]
    assert torch.equal(batch["pixel_mask"], expected["pixel_mask"].bool())
    assert (batch["pixel_values"] - expected["pixel_values"]).abs().mean() < 0.01
    for index, (image, labels) in enumerate(zip(images, batch["labels"], strict=True)):
        record = {"image_id": index, "annotations": [{"bbox": [5, 10, 25, 30], "category_id": 0, "area": 750}]}
        (theirs,) = processor(images=image, annotations=record, return_tensors="pt")["labels"]
        torch.testing.assert_close({key: labels[key] for key in theirs}, dict(theirs))
        assert (labels["index"].item(), labels["valid"].item()) == (index, True)


def test_training_draws_the_recipe_s_sizes(tmp_path):
    loader = stoker.recipes.detr(shapes(tmp_path, 16), batch_size=16, short_side=100, seed=0)
    labels = [one for _ in range(20) for batch in loader for one in batch["labels"]]
    sizes = np.array([one["size"].tolist() for one in labels])
    assert set(sizes.min(axis=1)) == set(range(60, 101, 4))
    assert sizes.max() <= 167
    is_whole = np.abs(sizes[:, 1] / sizes[:, 0] - SHAPE[1] / SHAPE[0]) < 0.02
    assert 0.42 < is_whole.mean() < 0.62
    is_flipped = [one["boxes"][0, 0] > 0.5 for one in itertools.compress(labels, is_whole)]
    assert 0.35 < np.mean(is_flipped) < 0.65


def test_a_small_detr_learns(tmp_path):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], out_features=["stage2"])
    sizes = {
        f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in [("layers", 1), ("ffn_dim", 32)]
    }
    config = transformers.DetrConfig(backbone_config=backbone, d_model=32, num_queries=4, num_labels=2, **sizes)
    model = transformers.DetrForObjectDetection(config)
    loader = pickle.loads(pickle.dumps(stoker.recipes.detr(shapes(tmp_path, 24), batch_size=4, short_side=64, seed=0)))
    assert losses_fall(model, loader.to_torch(), lambda batch: model(**batch).loss)


def test_detr_s_masks_have_the_batch_s_size(tmp_path):
    (batch,) = stoker.recipes.detr(shapes(tmp_path), batch_size=4, short_side=64, masks=True, seed=0)
    for labels, shown in zip(batch["labels"], batch["pixel_mask"], strict=True):
        assert labels["masks"].shape == (len(labels["boxes"]), *shown.shape)
        assert labels["masks"].sum() == labels["masks"][:, shown].sum() > 0


@pytest.mark.parametrize("target", ["masks", "keypoints"])
def test_a_small_rcnn_learns(tmp_path, target):
    detection, ops = (pytest.importorskip(f"torchvision.{name}") for name in ("models.detection", "ops"))
    torch.manual_seed(0)
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 8, 8), torch.nn.ReLU())
    backbone.out_channels = 8
    small = {
        "min_size": 64,
        "max_size": 96,
        "rpn_anchor_generator": detection.anchor_utils.AnchorGenerator([(24, 48)], [(1.0,)]),
        "rpn_post_nms_top_n_train": 8,
        "box_roi_pool": ops.MultiScaleRoIAlign(["0"], 3, 1),
    }
    pool = ops.MultiScaleRoIAlign(["0"], 7, 1)
    if target == "masks":
        data = shapes(tmp_path, 8)
        model = detection.MaskRCNN(backbone, 3, mask_roi_pool=pool, mask_head=torch.nn.Conv2d(8, 256, 1), **small)
    else:
        data, head = poses(tmp_path, 8, flip_idx=[0, 2, 1]), torch.nn.Conv2d(8, 512, 1)
        model = detection.KeypointRCNN(
            backbone, 2, keypoint_roi_pool=pool, keypoint_head=head, num_keypoints=3, **small
        )

    def loss_of(batch):
        losses = model(*batch)
        assert losses[f"loss_{target[:-1]}"] > 0
        return sum(losses.values())

    assert losses_fall(model, stoker.recipes.rcnn(data, batch_size=2, targets=[target], seed=0).to_torch(), loss_of)


def test_rcnn_gives_each_image_as_it_is(tmp_path):
    data = stoker.scan(shapes(tmp_path, 3), targets=["masks"])
    loader = stoker.recipes.rcnn(data, mode="val", batch_size=2, targets=["masks"], rank=1, world_size=4)
    ((images, targets),) = loader
    torch.testing.assert_close(images[0], torch.from_numpy(data.read_image(1)).permute(2, 0, 1) / 255)
    torch.testing.assert_close(targets[0]["boxes"][0], torch.tensor([*np.min(HOOK, 0), *np.max(HOOK, 0)]).float())
    assert (targets[0]["labels"].tolist(), targets[0]["masks"].shape) == ([1, 2], (2, *SHAPE))
    assert (targets[0]["image_id"].item(), targets[0]["valid"].item(), images[0].is_contiguous()) == (1, True, True)
    ((_, padding),) = stoker.recipes.rcnn(data, mode="val", batch_size=2, rank=3, world_size=4)
    assert not padding[0]["valid"]
    loader.preview(tmp_path / "grid.png")


def test_coco_s_ids_and_areas_are_kept_and_its_crowds_left_out(tmp_path):
    pytest.importorskip("pycocotools")
    write_coco(tmp_path, np.eye(*SHAPE, dtype=np.uint8))
    (batch,) = stoker.recipes.detr(tmp_path, mode="val", batch_size=1, short_side=180, use_category_ids=True)
    (labels,) = batch["labels"]
    assert (labels["class_labels"].tolist(), labels["image_id"].tolist()) == ([7, 3], [42])
    assert labels["area"].tolist() == [4 * 2000, 180 * 180]
    ((_, (target,)),) = stoker.recipes.rcnn(tmp_path, mode="val", batch_size=1, targets=["masks"])
    assert (target["labels"].tolist(), len(target["masks"]), target["masks"][1].sum()) == ([2, 1], 2, 90)


def test_rcnn_refuses_an_id_that_is_its_background(tmp_path):
    with pytest.raises(ArgumentError, match="has the id 0, which torchvision's detectors would learn as background"):
        stoker.recipes.rcnn(shapes(tmp_path), batch_size=1, use_category_ids=True)


@pytest.mark.parametrize("recipe", ["detr", "rcnn"])
def test_what_the_model_reads_goes_where_the_images_are(tmp_path, monkeypatch, recipe):
    monkeypatch.setattr(f"stoker.recipes.{recipe}_loader.tensor", lambda array: torch.from_numpy(array).to("meta"))
    batch = next(iter(getattr(stoker.recipes, recipe)(shapes(tmp_path), batch_size=1)))
    (labels,) = batch["labels"] if recipe == "detr" else batch.targets
    assert {key for key, value in labels.items() if not value.is_meta} == {"image_id", "orig_size", "index", "valid"}


@pytest.mark.parametrize("recipe", ["detr", "rcnn"])
def test_a_habit_from_another_loader_gets_advice(tmp_path, recipe):
    v2, data = pytest.importorskip("torchvision.transforms.v2"), shapes(tmp_path)
    for settings, advice in [
        ({"size": 320}, "no size; .*" + ("short_side" if recipe == "detr" else "min_size")),
        ({"transform": v2.RandomHorizontalFlip()}, "no transform; pass your steps as augment"),
        ({"num_workers": 0}, "no num_workers; .*threads"),
        ({"collate_fn": tuple}, "no collate_fn"),
        ({"augment": v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])}, "leave out ToTensor"),
        ({"augment": iaa.Fliplr}, r"the class Fliplr; make one of it"),
        ({"augment": [iaa.Fliplr()]}, "in a Sequential"),
    ]:
        with pytest.raises(ArgumentError, match=advice):
            getattr(stoker.recipes, recipe)(data, batch_size=1, **settings)


def test_wrong_settings_are_refused(tmp_path):
    with pytest.raises(ArgumentError, match="mode must be"):
        stoker.recipes.detr(tmp_path, batch_size=1, mode="test")
    with pytest.raises(ArgumentError, match="no corners"):
        stoker.recipes.rcnn(tmp_path, batch_size=1, targets=["corners"])
