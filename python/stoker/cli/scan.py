"""Lists a data set's counts, classes and problems. Exits with 1 if there is an error."""

import argparse
import json
import warnings
from typing import Any

import numpy as np

import stoker
from stoker.cli.printing import plain
from stoker.detection import Problem, scan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a folder, an annotation file or a data.yaml")
    parser.add_argument("--format", help="detected by default")
    parser.add_argument("--split", help='the split to read, or "all"')
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="the classes that are expected")
    parser.add_argument("--image-root", metavar="FOLDER", help="where the images are, if not in a usual place")
    parser.add_argument("--deep", action="store_true", help="also decode every image, and find duplicate files")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--threads", type=int, help="default: all cores")


def run(options: argparse.Namespace) -> int:
    report = _report(options)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        _print(report)
    return 1 if report["errors"] else 0


def _report(options: argparse.Namespace) -> dict[str, Any]:
    # The report says all that the warning would.
    with warnings.catch_warnings(action="ignore", category=stoker.errors.DataWarning):
        annotations = scan(
            options.path,
            format=options.format,
            classes=options.classes,
            image_root=options.image_root,
            split=options.split,
            threads=options.threads,
        )
    problems = annotations.problems + (annotations.check_images(threads=options.threads) if options.deep else [])
    _, _, offsets, _, labels, crowd = annotations._table.columns()
    errors = sum(problem.severity == "error" for problem in problems)
    return {
        "path": options.path,
        "format": annotations.format,
        "images": len(annotations),
        "images_without_boxes": int((np.diff(offsets) == 0).sum()),
        "boxes": len(labels),
        "crowd": int(crowd.sum()),
        "classes": annotations.classes,
        "boxes_per_class": np.bincount(labels, minlength=len(annotations.classes)).tolist(),
        "notes": annotations.notes,
        "errors": errors,
        "warnings": len(problems) - errors,
        "problems": [problem._asdict() for problem in problems],
    }


def _print(report: dict[str, Any]) -> None:
    lines = [
        f"format   {report['format']}",
        f"images   {report['images']} ({report['images_without_boxes']} without boxes)",
        f"boxes    {report['boxes']} ({report['crowd']} crowd)",
        f"classes  {len(report['classes'])}",
        *(f"{count:9}  {name}" for name, count in zip(report["classes"], report["boxes_per_class"], strict=True)),
        *(f"note: {note}" for note in report["notes"]),
        *(f"{problem['severity']}: {Problem(**problem)}" for problem in report["problems"]),
        ", ".join(f"{report[kind]} {kind[:-1] if report[kind] == 1 else kind}" for kind in ("errors", "warnings")),
    ]
    for line in lines:
        print(plain(line, keep=""))
