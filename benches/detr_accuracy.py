"""A pretrained DETR's mAP by pycocotools, from Transformers' own processor and from stoker's recipe.

It downloads `facebook/detr-resnet-50`, and takes some minutes without a GPU. Both sides pad the same batches.
"""

import argparse
import contextlib
import io
import itertools
from collections.abc import Iterable, Iterator

import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from transformers import DetrForObjectDetection, DetrImageProcessor

import stoker
from machine import describe_machine
from real_data import add_pictures
from report import beside_goal, table
from stoker.sources import Annotations

MODEL, BATCH_SIZE, MOST_DIFFERENCE = "facebook/detr-resnet-50", 2, 0.01
#: The classes that COCO calls by another name than VOC.
COCO_NAMES = {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tvmonitor": "tv",
}
#: The model's arguments, and each image's index and its height and width.
Step = tuple[dict[str, torch.Tensor], list[int], list[list[int]]]


def from_stoker(data: Annotations) -> Iterator[Step]:
    for batch in stoker.recipes.detr(data, mode="val", batch_size=BATCH_SIZE):
        labels = batch.pop("labels")
        yield batch, [one["index"].item() for one in labels], [one["orig_size"].tolist() for one in labels]


def from_processor(data: Annotations, processor: DetrImageProcessor) -> Iterator[Step]:
    for start in range(0, len(data), BATCH_SIZE):
        images = [Image.open(file).convert("RGB") for file in data.files[start : start + BATCH_SIZE]]
        sizes = [[image.height, image.width] for image in images]
        yield processor(images=images, return_tensors="pt"), list(range(start, start + len(images))), sizes


def corner_and_size(edges: list[float]) -> list[float]:
    return [*edges[:2], edges[2] - edges[0], edges[3] - edges[1]]


def ground_truth(data: Annotations, count: int, category_ids: list[int]) -> COCO:
    """VOC's difficult objects are crowds, which count neither way."""
    records = []
    for index, sample in zip(range(count), data, strict=False):
        columns = (sample[key].tolist() for key in ("gt_bboxes", "gt_labels", "groundtruth_is_crowd"))
        for edges, label, is_crowd in zip(*columns, strict=True):
            box = corner_and_size(edges)
            fields = {
                "category_id": category_ids[label],
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": int(is_crowd),
            }
            records.append({"id": len(records) + 1, "image_id": index, **fields})
    truth = COCO()
    truth.dataset = {
        "images": [{"id": index} for index in range(count)],
        "categories": [{"id": number} for number in category_ids],
        "annotations": records,
    }
    truth.createIndex()
    return truth


@torch.inference_mode()
def scores(
    model: DetrForObjectDetection, processor: DetrImageProcessor, steps: Iterable[Step], truth: COCO
) -> list[float]:
    results = []
    for arguments, indices, sizes in steps:
        found = processor.post_process_object_detection(model(**arguments), threshold=0, target_sizes=sizes)
        for index, one in zip(indices, found, strict=True):
            for edges, label, score in zip(*(one[key].tolist() for key in ("boxes", "labels", "scores")), strict=True):
                results.append(
                    {"image_id": index, "category_id": label, "bbox": corner_and_size(edges), "score": score}
                )
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[:3].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    parser.add_argument("--images", type=int, help="score only so many")
    options = parser.parse_args()
    data = stoker.scan(options.pictures)
    steps = -(-min(options.images or len(data), len(data)) // BATCH_SIZE)
    count = min(steps * BATCH_SIZE, len(data))
    model, processor = DetrForObjectDetection.from_pretrained(MODEL).eval(), DetrImageProcessor.from_pretrained(MODEL)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = ground_truth(data, count, [model.config.label2id[COCO_NAMES.get(name, name)] for name in data.classes])
        theirs, ours = (
            scores(model, processor, itertools.islice(side, steps), truth)
            for side in (from_processor(data, processor), from_stoker(data))
        )
    print(describe_machine("transformers", "torch", "pycocotools"))
    differences = [round(abs(one - other), 4) for one, other in zip(ours, theirs, strict=True)]
    rows = [
        [name, f"{one:.4f}", f"{other:.4f}", f"{difference:.4f}"]
        for name, one, other, difference in zip(
            ["mAP", "At IoU 0.5", "At IoU 0.75"], ours, theirs, differences, strict=True
        )
    ]
    rows[0].append(beside_goal(differences[0], MOST_DIFFERENCE, at_most=True)[1])
    table([f"On {count} images", "stoker", "Transformers' processor", "Difference", "Goal"], rows)


if __name__ == "__main__":
    main()
