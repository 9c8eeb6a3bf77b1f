"""Mosaic, mixup, visibility, crowd flags, and the way back from a batch to its pictures."""

import json

import numpy as np
import pytest

import stoker
import stoker.imgaug.augmenters as iaa
from stoker.errors import ArgumentError, DataWarning
from stoker.loader import map_back
from support import digest, encode, small_loader, small_voc, write_voc


def scene(number):
    """Grey, with a red box of class c0 and a green one of class c1."""
    picture = np.full((40 + 4 * number, 80, 3), 0, np.uint8) + np.uint8([0, 0, 200])
    boxes = [(8, 6, 36, 30), (44 + number, 10, 76, 36)]
    for channel, (x1, y1, x2, y2) in enumerate(boxes):
        picture[y1:y2, x1:x2, channel] = 255
    return encode(picture), boxes


@pytest.fixture
def scenes(tmp_path):
    return stoker.detection.scan(write_voc(tmp_path, list(map(scene, range(6)))))


def loader_of(annotations, **options):
    defaults = {"batch_size": 6, "size": (96, 128), "dtype": "uint8", "channels_last": True, "seed": 0}
    return stoker.DetectionLoader(annotations, **defaults | options)


def covered(boxes, margin):
    y, x = np.mgrid[:96, :128] + 0.5
    inside = [(x > x1 - margin) & (x < x2 + margin) & (y > y1 - margin) & (y < y2 + margin) for x1, y1, x2, y2 in boxes]
    return np.any([np.zeros((96, 128), bool), *inside], axis=0)


@pytest.mark.parametrize("options", [{"mosaic": 1}, {"mixup": 1}, {"mosaic": 1, "mixup": 1}])
@pytest.mark.parametrize("augment", [None, iaa.Sequential([iaa.Fliplr(0.5), iaa.Affine(scale=(0.6, 1.3))])])
def test_boxes_lie_on_their_pixels(simd, scenes, options, augment):
    loader, counts = loader_of(scenes, augment=augment, **options), []
    for batch in (batch for _ in range(3) for batch in loader):
        assert np.isnan(batch["transforms"]).all()
        for image, boxes, labels, crowd in zip(
            *(batch[key] for key in ("images", "boxes", "labels", "crowd")), strict=True
        ):
            assert len(boxes) == len(labels) == len(crowd)
            counts.append(len(boxes))
            for channel in range(2):
                assert (
                    image[covered(boxes[labels == channel], -1.5), channel] > (60 if "mixup" in options else 250)
                ).all()
                # The blur of an object just off the canvas may reach its rim.
                assert not (image[..., channel] * ~covered(boxes[labels == channel], 2.5))[2:-2, 2:-2].any()
    assert np.mean(counts) > 3


def test_mixup_blends_about_evenly(scenes):
    reds = next(iter(loader_of(scenes, mixup=1)))["images"][..., 0]
    plain = next(iter(loader_of(scenes)))["images"][..., 0]
    assert all(
        70 < own[other == 255].min() < 185 or (own == other).all() or own[other == 255].min() == 255
        for own, other in zip(reds, plain, strict=True)
    )
    assert (reds != plain).any()


def test_mixing_is_repeatable_and_can_be_switched_between_epochs(tmp_path):
    annotations = stoker.detection.scan(small_voc(tmp_path, 40))
    loader, plain = small_loader(annotations, mosaic=0.5, mixup=0.2), small_loader(annotations)
    first = digest(loader)
    assert first == digest(small_loader(annotations, mosaic=0.5, mixup=0.2, threads=3, batch_size=7))
    assert 8 <= len(set(first) & set(digest(plain))) <= 24
    loader.mosaic = loader.mixup = False
    assert digest(loader) == digest(plain)
    loader.mosaic = 2
    with pytest.raises(ArgumentError, match="mosaic must be from 0 to 1"):
        digest(loader)


def test_a_bad_partner_is_passed_over(scenes, tmp_path):
    (tmp_path / "JPEGImages" / "0002.png").write_text("broken")
    loader = loader_of(scenes, mosaic=1)
    with pytest.warns(DataWarning, match="0002.png"):
        assert next(iter(loader))["valid"].tolist() == [True, True, False, True, True, True]


@pytest.mark.parametrize(("least", "labels"), [(0, [0, 1]), (0.25, [0, 1]), (0.26, [1]), (1, [1])])
def test_min_visibility(scenes, least, labels):
    batch = next(iter(loader_of(scenes, augment=iaa.Affine(translate_px={"x": -29}), min_visibility=least)))
    assert batch["labels"][0].tolist() == labels


def test_a_mosaic_heeds_min_visibility(scenes):
    for boxes in next(iter(loader_of(scenes, mosaic=1, min_visibility=1)))["boxes"]:
        assert ((boxes[:, 2:] - boxes[:, :2]) > (40, 37)).all()


@pytest.mark.parametrize("augment", [None, iaa.Sequential([iaa.Rot90(1), iaa.GaussianBlur(1.0), iaa.Resize(50)])])
def test_boxes_map_back(scenes, augment):
    batch = next(iter(loader_of(scenes, augment=augment)))
    assert batch["sizes"].tolist() == [[40 + 4 * number, 80] for number in range(6)]
    for boxes, transform, sample in zip(batch["boxes"], batch["transforms"], scenes, strict=True):
        np.testing.assert_allclose(map_back(boxes, transform), sample["gt_bboxes"], atol=1e-3)
    assert map_back([], transform).shape == (0, 4)
    warped = next(iter(loader_of(scenes, augment=iaa.PiecewiseAffine(0.02))))
    with pytest.raises(ArgumentError, match="not affine"):
        map_back(warped["boxes"][0], warped["transforms"][0])


def test_crowd_flags_follow_their_boxes(tmp_path):
    (tmp_path / "a.png").write_bytes(scene(0)[0])
    boxes = [
        {"id": n, "image_id": 1, "category_id": 1, "bbox": [x, 5, 9, 9], "iscrowd": n % 2}
        for n, x in enumerate([1, 30, 60])
    ]
    coco = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "c"}], "annotations": boxes}
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    loader = loader_of(stoker.detection.scan(tmp_path / "coco.json"), augment=iaa.Crop(px=(0, 0, 0, 20)))
    assert next(iter(loader))["crowd"][0].tolist() == [True, False]
