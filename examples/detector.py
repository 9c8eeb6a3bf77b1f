"""Trains a small detector that finds the centres of objects, and resumes from its checkpoint if there is one.

python examples/detector.py [DATA_OR_PACK] --steps 200 --checkpoint detector.pt
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from training import add_training_options, train

import stoker
import stoker.imgaug.augmenters as iaa
from stoker.cli.sample_data import write_sample_data

SIZE, STRIDE = 96, 8


def make_model(classes: int) -> nn.Module:
    """For each cell of a grid it gives a score for each class, and the log of a box's width and height."""
    layers: list[nn.Module] = []
    for before, after, stride in [(3, 16, 2), (16, 32, 2), (32, 32, 2), (32, 32, 1)]:
        layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(32, classes + 2, 1))


def loss_of(model: nn.Module, batch: Any) -> torch.Tensor:
    output = model(torch.from_dlpack(batch["images"]))
    boxes = torch.from_numpy(np.concatenate(batch["boxes"])) / STRIDE
    images = torch.from_numpy(np.repeat(np.arange(len(output)), list(map(len, batch["boxes"]))))
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).long().T
    centres = torch.zeros_like(output[:, 2:])
    centres[images, torch.from_numpy(np.concatenate(batch["labels"])), y, x] = 1
    scores = nn.functional.binary_cross_entropy_with_logits(output[:, 2:] - 4, centres, reduction="sum")
    sizes = (output[images, :2, y, x] - (boxes[:, 2:] - boxes[:, :2]).log()).abs().sum()
    return (scores + sizes) / max(len(boxes), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", help="without it, pictures of shapes are made")
    add_training_options(parser, "detector.pt")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.data is None:
            write_sample_data(Path(folder), 64)
        annotations = stoker.detection.scan(options.data or folder)
        loader = stoker.DetectionLoader(
            annotations,
            batch_size=8,
            size=SIZE,
            augment=iaa.Sequential([iaa.Fliplr(0.5), iaa.Affine(scale=(0.8, 1.2)), iaa.Multiply((0.8, 1.2))]),
            mosaic=0.25,
            min_visibility=0.3,
            shuffle=True,
            seed=0,
        )
        torch.manual_seed(0)
        train(make_model(len(annotations.classes)), loader, loss_of, options)


if __name__ == "__main__":
    main()
