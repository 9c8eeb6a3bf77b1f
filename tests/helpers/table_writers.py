"""The samples of a scan as tables and archives, each written by the library that people write it with."""

import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import stoker

#: The columns that hold paths.
MEDIA = ("image", "mask", "audio")


def columns_of(data):
    """A dict of columns, with the usual names."""
    if data.kind == "speech":
        return {"audio": [entry.path for entry in data], "label": [entry.label for entry in data]}
    if data.kind == "segmentation":
        return {"image": data.files, "mask": data.map_files}
    if data.kind == "classification":
        return {"image": data.files, "label": [data.classes[label] for label in data.labels]}
    objects = [
        {
            "bbox": [[x1, y1, x2 - x1, y2 - y1] for x1, y1, x2, y2 in sample["gt_bboxes"].tolist()],
            "category": [data.classes[label] for label in sample["gt_labels"]],
            "area": [(x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in sample["gt_bboxes"].tolist()],
        }
        for sample in data
    ]
    return {"image": data.files, "objects": objects}


def with_bytes(columns):
    def held(path):
        return {"bytes": Path(path).read_bytes(), "path": os.path.basename(path)}

    return {name: list(map(held, cells)) if name in MEDIA else cells for name, cells in columns.items()}


def hugging_face(columns):
    import datasets

    datasets.disable_progress_bars()
    table = datasets.Dataset.from_dict(with_bytes(columns))
    # Its `Audio` needs FFmpeg to be written, and is stored as the same struct.
    for name in {"image", "mask"}.intersection(columns):
        table = table.cast_column(name, datasets.Image())
    return table


def _frame_beside_files(columns, folder):
    import pandas as pd

    columns = dict(columns)
    for name in set(MEDIA).intersection(columns):
        (folder / name).mkdir(parents=True)
        columns[name] = [f"{name}/{Path(shutil.copy(path, folder / name)).name}" for path in columns[name]]
    return pd.DataFrame(columns)


def write_csv(columns, folder):
    _frame_beside_files(columns, folder).to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def write_json_lines(columns, folder):
    _frame_beside_files(columns, folder).to_json(folder / "table.jsonl", orient="records", lines=True)
    return folder / "table.jsonl"


def write_parquet(columns, folder):
    import pyarrow.parquet as pq

    folder.mkdir(parents=True)
    table = hugging_face(columns)
    for number in range(2):
        pq.write_table(table.shard(2, number).data.table, folder / f"part-{number}.parquet", row_group_size=3)
    return folder


def write_saved(columns, folder):
    hugging_face(columns).save_to_disk(str(folder), num_shards=2)
    return folder


def write_tars(columns, folder, per_shard=5):
    import webdataset

    folder.mkdir(parents=True)
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    with webdataset.ShardWriter(str(folder / "shard-%03d.tar"), maxcount=per_shard, verbose=0) as writer:
        for number, row in enumerate(rows):
            sample = {"__key__": f"{number:04}", "json": {name: row[name] for name in row if name not in MEDIA}}
            for name in set(MEDIA).intersection(row):
                sample["mask.png" if name == "mask" else Path(row[name]).suffix[1:]] = Path(row[name]).read_bytes()
            writer.write(sample)
    return folder / f"shard-{{000..{(len(rows) - 1) // per_shard:03}}}.tar"


def write_zip(columns, folder):
    write_tars(columns, folder, per_shard=10**6)
    with (
        tarfile.open(folder / "shard-000.tar") as tar,
        zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for member in tar:
            archive.writestr(member.name, tar.extractfile(member).read())
    (folder / "shard-000.tar").unlink()
    return folder / "all.zip"


WRITERS = {
    "CSV": write_csv,
    "JSON lines": write_json_lines,
    "Parquet": write_parquet,
    "a saved data set": write_saved,
    "tar shards": write_tars,
    "a zip": write_zip,
}


def converted(write, write_table):
    """Turns a writer of loose files into one of a table."""
    return lambda folder, count: write_table(
        columns_of(stoker.scan(write(folder.with_name(f"{folder.name}-loose"), count))), folder
    )


def tar_of(path, members):
    """`members` maps names to bytes, text, or what goes into JSON."""
    import io

    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for name, value in members.items():
            content = (
                value if isinstance(value, bytes) else (value if isinstance(value, str) else json.dumps(value)).encode()
            )
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return path
