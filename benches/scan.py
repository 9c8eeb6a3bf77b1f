"""`scan` beside the ways it replaces, on the same cores, and then alone at ten times the size.

Every measurement is a fresh process, with the files in the page cache and no cache of its own. Memory is the rise of
the peak over what the process held after its imports.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import scan_data
from machine import describe_machine
from report import beside_goal, figure, table

# How to write the data, its size and unit, and each peer with the goal for its time over ours.
CASES = {
    "voc": (scan_data.write_voc, 20_000, "files", {"pool and ElementTree": 30}),
    "yolo": (scan_data.write_yolo, 20_000, "pairs", {"pool and Pillow": 30}),
    "coco": (scan_data.write_coco, 100, "MB", {"pycocotools": 30, "hotcoco": 3}),
}
MEMORY_GOAL, DIRTIED_GOAL = 15, 8
# pycocotools' time and memory over those of a scan that reads the polygons too.
POLYGON_GOALS = 10, 5
FURTHER_SIDES = {"voc": ["DetSourceVOC"], "coco": ["stoker with polygons"]}


def measure(sides: list[str], root: Path, rounds: int) -> dict[str, dict[str, Any]]:
    """Medians. The sides take turns, so that a slow spell of the machine falls on all of them."""
    runs: dict[str, list[Any]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side in sides:
            command = [sys.executable, str(Path(__file__).with_name("scan_sides.py")), side, str(root)]
            runs[side].append(json.loads(subprocess.check_output(command)))
    assert len({run["boxes"] for side in sides for run in runs[side]}) == 1, "the sides found different boxes"
    return {
        side: {key: value and statistics.median(run[key] for run in found) for key, value in found[0].items()}
        for side, found in runs.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", help=f"some of {', '.join(CASES)}; by default all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the data here, and reuse it")
    parser.add_argument("--no-scaling", action="store_true", help="leave out the runs at ten times the size")
    options = parser.parse_args()
    print(describe_machine("pycocotools", "hotcoco"))
    times, memory, growth = [], [], []
    for name in options.formats or CASES:
        write, size, unit, goals = CASES[name]
        work = f"{name.upper()}, {size:,} {unit}"
        with tempfile.TemporaryDirectory() as scratch:
            small, large = ((options.keep or Path(scratch)) / f"{name}-{factor}" for factor in (1, 10))
            if not small.exists():
                write(small, size)
            results = measure(["stoker", *goals, *FURTHER_SIDES.get(name, [])], small, options.rounds)
            ours = results["stoker"]
            for peer, goal in goals.items():
                own, theirs = 1000 * ours["seconds"], 1000 * results[peer]["seconds"]
                times.append([work, own, f"{peer}, {figure(theirs)}", *beside_goal(theirs / own, goal)])
            dirtied = beside_goal(ours["dirtied"], DIRTIED_GOAL, at_most=True)
            memory.append([f"{work}: MB dirtied by a forked worker that reads every sample", *dirtied])
            if source := results.get("DetSourceVOC"):
                own = 1000 * source["seconds"]
                times.append(["The same through `DetSourceVOC`", own, "The same", theirs / own])
            if peak := results.get("pycocotools", {}).get("peak"):
                title = f"{work}: pycocotools' peak of {figure(peak)} MB, over stoker's"
                memory.append([title, *beside_goal(peak / ours["peak"], MEMORY_GOAL)])
            if outlined := results.get("stoker with polygons"):
                peer, title = results["pycocotools"], f"{work}, with polygons"
                own, theirs = 1000 * outlined["seconds"], 1000 * peer["seconds"]
                times.append(
                    [title, own, f"pycocotools, {figure(theirs)}", *beside_goal(theirs / own, POLYGON_GOALS[0])]
                )
                title += f": pycocotools' peak of {figure(peer['peak'])} MB, over stoker's"
                memory.append([title, *beside_goal(peer["peak"] / outlined["peak"], POLYGON_GOALS[1])])
            if options.no_scaling:
                continue
            if not large.exists():
                write(large, 10 * size)
            tenfold = measure(["stoker"], large, options.rounds)["stoker"]
            growth.append([name.upper(), *(tenfold[key] / ours[key] for key in ("seconds", "peak"))])
    table(["Milliseconds", "stoker", "Peer", "Ratio", "Goal"], times)
    table(["Memory", "Result", "Goal"], memory)
    if growth:
        table(["At ten times the size", "Times the time", "Times the memory"], growth)


if __name__ == "__main__":
    main()
