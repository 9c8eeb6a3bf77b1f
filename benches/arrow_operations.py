"""The common operations of `datasets`, beside it on the same cores, on a million rows of text and numbers.

Both libraries read the same saved data set. Since either may put work off until it is needed, each turn opens the data
set anew and ends by reading a row of the result; a second call on the open data set is timed apart. The cache of
`datasets` is off, but for the rows that say otherwise. The libraries take turns, and the best turn counts.
"""

import argparse
import gc
import itertools
import os
import re
import shutil
import tempfile
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.compute as pc

from machine import describe_machine
from report import beside_goal, figure, table
from stoker import datasets as ours

GOAL = 0.9
#: An operation takes a library and its open data set.
Operation = Callable[[Any, Any], Any]


def columns_of(count: int) -> dict[str, list[Any]]:
    random = np.random.default_rng(0)
    words = np.array(["the", "of", "a", "cat", "river", "pipeline", "batch", "sat", "on", "quickly", "naïve", "mat"])
    return {
        "id": list(range(count)),
        "text": [" ".join(row) for row in words[random.integers(0, len(words), (count, 10))].tolist()],
        "label": random.integers(0, 10, count).tolist(),
        "score": random.random(count).tolist(),
    }


def drain(items: Any) -> None:
    deque(items, 0)


def making(libraries: list[Any], columns: dict[str, list[Any]], folder: Path) -> dict[str, Operation]:
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    frame, polars_frame, source = pd.DataFrame(columns), pl.DataFrame(columns), ours.Dataset.from_dict(columns)
    for kind in ("csv", "json", "parquet"):
        getattr(source, f"to_{kind}")(folder / f"rows.{kind}")
    (folder / "rows.text").write_text("\n".join(columns["text"]))

    def load(kind: str, cache: str) -> Operation:
        files = str(folder / f"rows.{kind}")
        return lambda library, _: library.load_dataset(
            kind, data_files=files, split="train", cache_dir=str(folder / cache)
        )

    for library in libraries:
        load("csv", "kept")(library, None)
    return {
        "from_dict": lambda library, _: library.Dataset.from_dict(columns),
        "from_list": lambda library, _: library.Dataset.from_list(rows),
        "from_pandas": lambda library, _: library.Dataset.from_pandas(frame),
        "from_polars": lambda library, _: library.Dataset.from_polars(polars_frame),
        "from_generator, a tenth": lambda library, _: library.Dataset.from_generator(
            generated, gen_kwargs={"count": len(rows) // 10}, cache_dir=str(folder / "out")
        ),
        **{f"load_dataset, {kind}": load(kind, "out") for kind in ("csv", "json", "parquet", "text")},
        "load_dataset, csv, from the cache": load("csv", "kept"),
    }


def generated(count: int) -> Iterator[dict[str, Any]]:
    return ({"id": row, "text": f"row {row}"} for row in range(count))


def using(count: int, out: Path) -> dict[str, Operation]:
    some = np.random.default_rng(0).integers(0, count, 10_000).tolist()
    tenth, names = range(count // 10), [f"class {number}" for number in range(10)]
    renumbered = {name: 9 - number for number, name in enumerate(names)}

    def with_length(batch: Any) -> Any:
        return batch.append_column("length", pc.utf8_length(batch["text"]))

    return {
        "load_from_disk": lambda _, data: data,
        "10,000 rows by index": lambda _, data: drain(map(data.__getitem__, some)),
        "the same as NumPy": lambda _, data: drain(map(data.with_format("numpy").__getitem__, some)),
        "a list of 10,000 rows": lambda _, data: data[some],
        "a slice of 1,000": lambda _, data: data[5000:6000],
        "a column of text": lambda _, data: data["text"][:],
        "a column as NumPy": lambda _, data: data.with_format("numpy")["score"][:],
        "a loop over a column, a tenth": lambda _, data: drain(data.select(tenth)["label"]),
        "a loop over rows, a tenth": lambda _, data: drain(data.select(tenth)),
        "iter": lambda _, data: drain(data.iter(1000)),
        "iter, shuffled, a tenth": lambda _, data: drain(data.shuffle(seed=0).select(tenth).iter(1000)),
        **{
            f"iter, {format}": lambda _, data, format=format: drain(data.with_format(format).iter(1000))
            for format in ("numpy", "arrow", "pandas")
        },
        "select": lambda _, data: data.select(some),
        "shuffle": lambda _, data: data.shuffle(seed=0),
        "sort by a number": lambda _, data: data.sort("score"),
        "sort by text": lambda _, data: data.sort("text"),
        "shard": lambda _, data: data.shard(8, 3),
        "train_test_split": lambda _, data: data.train_test_split(0.1, seed=0)["test"],
        "flatten_indices, a tenth": lambda _, data: data.shuffle(seed=0).select(tenth).flatten_indices(),
        "filter by rows": lambda _, data: data.filter(lambda row: row["label"] > 4),
        "filter by rows, input_columns": lambda _, data: data.filter(lambda label: label > 4, input_columns="label"),
        "filter by batches": lambda _, data: data.filter(lambda rows: [n > 4 for n in rows["label"]], batched=True),
        "map by rows, a tenth": lambda _, data: data.select(tenth).map(lambda row: {"length": len(row["text"])}),
        "map by batches": lambda _, data: data.map(lambda rows: {"n": list(map(len, rows["text"]))}, batched=True),
        "map, numpy": lambda _, data: data.with_format("numpy", ["score"]).map(
            lambda rows: {"twice": rows["score"] * 2}, batched=True
        ),
        "map, arrow": lambda _, data: data.with_format("arrow").map(with_length, batched=True),
        "map, pandas": lambda _, data: data.with_format("pandas").map(lambda rows: rows.assign(n=1), batched=True),
        "concatenate_datasets": lambda library, data: library.concatenate_datasets([data, data]),
        "interleave_datasets": lambda library, data: library.interleave_datasets([data, data], [0.7, 0.3], 0),
        "repeat": lambda _, data: data.repeat(3),
        "batch": lambda _, data: data.batch(32),
        "add_item": lambda _, data: data.add_item({"id": 0, "text": "a", "label": 1, "score": 0.5}),
        "add_column": lambda _, data: data.add_column("weight", np.ones(count)),
        "rename_column": lambda _, data: data.rename_column("text", "words"),
        "remove_columns": lambda _, data: data.remove_columns("id"),
        "flatten": lambda _, data: data.flatten(),
        "cast_column to float32": lambda library, data: data.cast_column("score", library.Value("float32")),
        "cast_column to text": lambda library, data: data.cast_column("id", library.Value("string")),
        "class_encode_column": lambda _, data: data.class_encode_column("label"),
        "align_labels_with_mapping, a tenth": lambda library, data: (
            data.select(tenth)
            .cast_column("label", library.ClassLabel(names=names))
            .align_labels_with_mapping(renumbered, "label")
        ),
        "unique numbers": lambda _, data: data.unique("label"),
        "unique text": lambda _, data: data.unique("text"),
        "to_dict": lambda _, data: data.to_dict(),
        "to_list": lambda _, data: data.to_list(),
        "to_pandas": lambda _, data: data.to_pandas(),
        "to_polars": lambda _, data: data.to_polars(),
        "to_csv": lambda _, data: data.to_csv(str(out / "rows.csv")),
        "to_json": lambda _, data: data.to_json(str(out / "rows.json")),
        "to_parquet": lambda _, data: data.to_parquet(str(out / "rows.parquet")),
        "save_to_disk": lambda _, data: data.save_to_disk(str(out / "saved")),
    }


def timed(operation: Operation, library: Any, open_data: Callable[[], Any], out: Path) -> tuple[float, Any]:
    shutil.rmtree(out, ignore_errors=True)
    start = time.perf_counter()
    result = operation(library, data := open_data())
    row = result.with_format(None)[-1] if hasattr(result, "with_format") else None
    return time.perf_counter() - start, (data, row)


def compared(
    name: str, operation: Operation, libraries: list[Any], saved: Path | None, out: Path, seconds: float
) -> list[Any]:
    """Takes turns for so many seconds. A close race gets at least three, since whoever goes first finds memory cold."""
    first, again, end = [np.inf] * 2, [np.inf] * 2, time.perf_counter() + seconds
    for turn in itertools.count():
        if turn and time.perf_counter() > end and not (turn < 3 and first[1] < 1.3 * first[0] and first[0] < 2):
            break
        rows = []
        for side, library in enumerate(libraries):
            took, (data, row) = timed(
                operation, library, lambda own=library: saved and own.load_from_disk(str(saved)), out
            )
            first[side] = min(first[side], took)
            rows.append(row)
            if saved and name != "load_from_disk" and first[0] < 0.25:
                again[side] = min(again[side], timed(operation, library, lambda own=data: own, out)[0])
        if rows[0] != rows[1]:
            raise SystemExit(f"{name}: the libraries give different rows: {rows}")
    second = figure(again[1] / again[0]) if np.isfinite(again[0]) else ""
    return [name, 1e3 * first[0], 1e3 * first[1], *beside_goal(first[1] / first[0], GOAL), second]


def images(libraries: list[Any], pictures: Path, folder: Path) -> Iterator[list[Any]]:
    paths = sorted(map(str, pictures.rglob("*.jpg")))
    ours.Dataset.from_dict({"image": paths * 2}, {"image": ours.Image()}).save_to_disk(folder / "images")
    reads: dict[str, Callable[[Any], None]] = {
        "Rows, as Pillow's images": drain,
        "Rows, as NumPy": lambda data: drain(data.with_format("numpy")),
        "Rows, as torch": lambda data: drain(data.with_format("torch")),
        "Batches of 32, as Pillow's images": lambda data: drain(data.iter(32)),
    }
    for name, read in reads.items():
        _, own, peer, *_ = compared(
            name, lambda _, data, read=read: read(data), libraries, folder / "images", folder / "out", 4
        )
        yield [name, own / len(paths) / 2, peer / len(paths) / 2, *beside_goal(peer / own, 2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each operation")
    parser.add_argument("--only", default="", help="the operations whose names match this pattern")
    parser.add_argument("--pictures", type=Path, help="a folder with JPEG files")
    options = parser.parse_args()
    os.environ |= {"HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    import datasets
    import torch  # noqa: F401

    datasets.disable_progress_bars()
    datasets.disable_caching()
    warnings.simplefilter("ignore", FutureWarning)
    libraries, columns = [ours, datasets], columns_of(options.rows)
    print(describe_machine("datasets", "pyarrow", "pandas", "pillow"))
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name, "out")
        datasets.Dataset.from_dict(columns).save_to_disk(folder / "saved")
        work = [(*each, None) for each in making(libraries, columns, folder).items()]
        work += [(*each, folder / "saved") for each in using(options.rows, out).items()]
        # Or whichever side makes the list that is one too many pays for a walk over the rows above.
        gc.freeze()
        table(
            ["Operation", "stoker, ms", "`datasets`, ms", "Ratio", "Goal", "Ratio of a second call"],
            (
                compared(name, operation, libraries, saved, out, options.seconds)
                for name, operation, saved in work
                if re.search(options.only, name)
            ),
        )
        if options.pictures:
            table(
                ["Photographs in an `Image` column", "stoker, ms each", "`datasets`", "Ratio", "Goal"],
                images(libraries, options.pictures, folder),
            )


if __name__ == "__main__":
    main()
