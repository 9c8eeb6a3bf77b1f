"""A small YOLO is trained from scratch on generated shapes, from each loader and with three seeds.

Every model is scored by Ultralytics' own validation. The means should lie no further apart than the seeds do.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
from pathlib import Path

import stoker
from machine import describe_machine
from report import beside_goal, table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "helpers"))

from offline_ultralytics import YOLO
from shapes import write_shapes

SIZE, SEEDS = 96, (0, 1, 2)
#: Each layer is its input, its repeats, its kind and its arguments. It has 0.2 million weights.
MODEL = {
    "nc": 3,
    "backbone": [
        *([-1, 1, "Conv", [width, 3, 2]] for width in (8, 16, 32)),
        [-1, 1, "C2f", [32, True]],
        [-1, 1, "Conv", [48, 3, 2]],
        [-1, 1, "C2f", [48, True]],
    ],
    "head": [[[3, 5], 1, "Detect", ["nc"]]],
}


def score(folder: Path, data: Path, trainer: type | None, seed: int, epochs: int) -> float:
    (description := folder / "small.yaml").write_text(json.dumps(MODEL))
    model, common = (
        YOLO(str(description), task="detect"),
        {"data": data, "imgsz": SIZE, "plots": False, "project": folder},
    )
    settings = {
        "epochs": epochs,
        "close_mosaic": epochs // 6,
        "batch": 16,
        "nbs": 16,
        "optimizer": "AdamW",
        "lr0": 0.005,
    }
    # Its progress bars would end up in the table.
    with contextlib.redirect_stdout(sys.stderr):
        model.train(trainer=trainer, seed=seed, val=False, warmup_bias_lr=0.0, **common, **settings)
        return float(YOLO(model.trainer.last).val(**common).box.map)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=12)
    epochs = parser.parse_args().epochs
    print(describe_machine("ultralytics", "torch"))
    trainers = {"stoker": stoker.recipes.ultralytics_trainer("detect"), "Ultralytics": None}
    with tempfile.TemporaryDirectory() as place:
        data = write_shapes(Path(place, "data"), "detect", 640, 200, side=80, suffix=".jpg")
        scores = {
            name: [score(Path(place), data, trainer, seed, epochs) for seed in SEEDS]
            for name, trainer in trainers.items()
        }
    means = {name: statistics.mean(found) for name, found in scores.items()}
    table(
        ["mAP 50-95, by loader", *(f"Seed {seed}" for seed in SEEDS), "Mean"],
        ([name, *scores[name], means[name]] for name in scores),
    )
    spread = round(max(scores["Ultralytics"]) - min(scores["Ultralytics"]), 4)
    gap = beside_goal(abs(means["stoker"] - means["Ultralytics"]), spread, at_most=True)
    table(["Gap between the means", "Goal: the spread of Ultralytics' seeds"], [gap])


if __name__ == "__main__":
    main()
