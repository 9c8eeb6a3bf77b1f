"""Writes docs/compile-table.md: `make docs`."""

import inspect
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import albumentations
import numpy as np
import torch
from timm.data import auto_augment, naflex_transforms, random_erasing, transforms as timm_transforms
from torchvision import transforms as v1
from torchvision.transforms import v2

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
from originals import Case, agreement, albumentations_calls, distance, timm_calls, torchvision_calls

HEAD = """# Which transforms are native

`make docs` writes this page from the calls in `tests/helpers/originals`. A transform that is not native
[runs in Python](compile.md#steps-in-python), as does one whose arguments or input are not understood.

With **fixed** arguments both sides get the same two images, as each kind of input that the transform takes. The figures
are the worst among a class's calls: the mean and the 99th percentile of the difference in levels, how many pixels apart
boxes and keypoints land, and the percentage of a mask's pixels that agree.

With **random** arguments, 150 or more results of each side are summarised by their size, levels, roughness and labels.
The figure is the least p-value of a Kolmogorov-Smirnov test on any of those; the tests ask for 0.0001."""


def classes_in(*modules: ModuleType) -> list[str]:
    """The transforms that `modules` offer, without their bases and the enums."""
    return sorted(
        name
        for module in modules
        for name, kind in vars(module).items()
        if inspect.isclass(kind)
        and kind.__module__.startswith(module.__name__)
        and any("__call__" in vars(base) for base in kind.__mro__)
        and not name.startswith(("_", "Base", "Basic"))
        and name not in ("Transform", "DualTransform", "ImageOnlyTransform", "Transform3D")
    )


def class_of(transform: object) -> str:
    """A `Compose` of one step is how a call gets its labels, and counts for that step."""
    steps = getattr(transform, "transforms", ())
    return type(steps[0] if type(transform).__name__ == "Compose" and len(steps) == 1 else transform).__name__


def section(title: str, names: list[str], cases: Iterable[Case]) -> list[str]:
    fixed, random = defaultdict(list), defaultdict(list)
    for case in cases:
        name = class_of(case.make())
        if case.tolerance is None:
            random[name].append(agreement(case))
        else:
            mean, high, coordinates, share = distance(case)
            fixed[name].append((mean, high, coordinates, 1 - share))
    native = [name for name in names if name in fixed or name in random]
    lines = [f"\n## {title}\n", f"{len(native)} of {len(names)} are native.\n"]
    lines += ["| Class | Fixed: mean | 99th | Coordinates | Masks | Random: p |", "|---|---|---|---|---|---|"]
    for name in native:
        worst = [""] * 4
        if name in fixed:
            mean, high, coordinates, differing = np.max(fixed[name], axis=0)
            worst = [f"{mean:.2f}", f"{high:.0f}", f"{coordinates:.3f}", f"{100 - 100 * differing:.1f}"]
        lines.append(f"| {' | '.join([f'`{name}`', *worst, f'{min(random[name]):.2g}' if name in random else ''])} |")
    return [*lines, "\nIn Python: " + ", ".join(f"`{name}`" for name in names if name not in native) + "."]


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    timm_classes = classes_in(timm_transforms, auto_augment, random_erasing, naflex_transforms)
    lines = [
        HEAD,
        *section(f"torchvision {version('torchvision')}, v2", classes_in(v2), torchvision_calls.CASES["v2"]),
        *section(f"torchvision {version('torchvision')}, v1", classes_in(v1), torchvision_calls.CASES["v1"]),
        *section(f"timm {version('timm')}", timm_classes, timm_calls.CASES),
        *section(f"Albumentations {version('albumentations')}", classes_in(albumentations), albumentations_calls.CASES),
    ]
    Path(__file__).parents[1].joinpath("docs", "compile-table.md").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
