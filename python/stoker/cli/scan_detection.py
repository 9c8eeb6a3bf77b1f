"""What `stoker scan` says of a detection data set."""

import argparse
from typing import Any

import numpy as np

from stoker.cli.data_options import open_data
from stoker.detection import Problem


def survey(options: argparse.Namespace) -> tuple[dict[str, Any], list[Problem]]:
    annotations = open_data(options)
    _, _, offsets, _, labels, crowd = annotations._table.columns()
    counts = {
        "format": annotations.format,
        "images": len(annotations),
        "images_without_boxes": int((np.diff(offsets) == 0).sum()),
        "boxes": len(labels),
        "crowd": int(crowd.sum()),
        "classes": annotations.classes,
        "boxes_per_class": np.bincount(labels, minlength=len(annotations.classes)).tolist(),
        "notes": annotations.notes,
    }
    return counts, annotations.problems + (annotations.check_images(threads=options.threads) if options.deep else [])


def describe(counts: dict[str, Any]) -> list[str]:
    return [
        f"format   {counts['format']}",
        f"images   {counts['images']} ({counts['images_without_boxes']} without boxes)",
        f"boxes    {counts['boxes']} ({counts['crowd']} crowd)",
        f"classes  {len(counts['classes'])}",
        *(f"{count:9}  {name}" for name, count in zip(counts["classes"], counts["boxes_per_class"], strict=True)),
        *(f"note: {note}" for note in counts["notes"]),
    ]
