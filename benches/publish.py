"""Runs benchmarks, and puts what each prints between its marks in `docs/performance.md`, without its goals."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"
SECTION = re.compile(r"<!-- benches/(\w+)\.py -->\n(.*?)<!-- end -->", re.S)
TABLE = re.compile(r"\n((?:\|.*\n)+)")
#: imgaug needs NumPy 1, and Albumentations is the same module as AlbumentationsX.
ENVIRONMENTS = {
    "catalogue": ".venv-parity",
    "imgaug_pool": ".venv-parity",
    "compiled_albumentations": ".venv-albumentations",
}


def output_of(name: str, arguments: list[str]) -> str:
    python = ROOT / ENVIRONMENTS[name] / "bin/python" if name in ENVIRONMENTS else sys.executable
    lines = []
    with subprocess.Popen(
        [python, ROOT / "benches" / f"{name}.py", *arguments], stdout=subprocess.PIPE, text=True
    ) as run:
        for line in run.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    if run.returncode:
        raise SystemExit(f"benches/{name}.py failed, so its figures stay as they were")
    return "".join(lines)


def without_goals(markdown: str) -> str:
    """Drops every column whose head starts with "Goal". Goals guide the work on stoker, and tell its users nothing."""

    def rewritten(table: re.Match[str]) -> str:
        rows = [line.split("|")[1:-1] for line in table[1].splitlines()]
        kept = [column for column, head in enumerate(rows[0]) if not head.strip().startswith("Goal")]
        # A figure that stood alone beside its goal compares with nothing else.
        if len(kept) < 2:
            return ""
        return "\n" + "".join(f"|{'|'.join(row[column] for column in kept)}|\n" for row in rows)

    return TABLE.sub(rewritten, markdown)


def main() -> None:
    known = [section[1] for section in SECTION.finditer(PAGE.read_text())]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(known)}; by default all but the last")
    parser.add_argument("--pictures", help="a data set in VOC's layout")
    parser.add_argument("--clips", help="a folder of FLAC files")
    options = parser.parse_args()
    if unknown := set(options.names).difference(known):
        parser.error(f"the page has no section for {min(unknown)}")
    pictures, clips = (
        [f"--{name}={value}"] if (value := getattr(options, name)) else [] for name in ("pictures", "clips")
    )
    data = dict.fromkeys(
        ["detection_pipeline", "yolo_recipe", "shrinking", "classification", "packs", "augmenters", "catalogue"],
        pictures,
    )
    data |= dict.fromkeys(["detr_recipe", "detr_accuracy", "sources", "slow_storage", "arrow_operations"], pictures)
    data |= dict.fromkeys(["compiled_recipes", "compiled_accuracy", "compiled_torchvision"], pictures)
    data |= {"speech": clips, "quick_paths_of_audio_and_arrow": clips, "soak": pictures + clips}
    data |= dict.fromkeys(["speech_models", "speech_accuracy"], clips)
    data |= dict.fromkeys(["compiled_albumentations", "decoding", "warp_levels"], pictures)
    for name in options.names or known[:-1]:
        output, page = without_goals(output_of(name, data.get(name, []))), PAGE.read_text()
        section = next(found for found in SECTION.finditer(page) if found[1] == name)
        PAGE.write_text(f"{page[: section.start(2)]}{output}{page[section.end(2) :]}")


if __name__ == "__main__":
    main()
