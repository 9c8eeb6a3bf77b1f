"""The photographs as loose files, tar shards, Parquet and a saved data set, each written by its usual library."""

from pathlib import Path

from real_data import link_photographs


def write_loose(pictures: Path, folder: Path, count: int) -> list[Path]:
    link_photographs(pictures, files := [folder / f"{number % 10}" / f"{number}.jpg" for number in range(count)])
    return files


def write_tars(files: list[Path], folder: Path, per_shard: int) -> list[str]:
    import webdataset

    folder.mkdir(parents=True)
    with webdataset.ShardWriter(str(folder / "%04d.tar"), maxcount=per_shard, verbose=0) as writer:
        for file in files:
            writer.write({"__key__": file.stem, "jpg": file.read_bytes(), "cls": int(file.parent.name)})
    return sorted(map(str, folder.iterdir()))


def write_tables(files: list[Path], parquet: Path, saved: Path) -> None:
    """Row groups are of 100 images, as on Hugging Face's hub."""
    import datasets

    datasets.disable_progress_bars()
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(10))
    images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    table = datasets.Dataset.from_dict({"image": images, "label": [int(file.parent.name) for file in files]}, features)
    table.to_parquet(parquet, batch_size=100)
    table.save_to_disk(saved)
