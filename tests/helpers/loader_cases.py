"""Every loader on every source, for the tests of the promises that they share. A new pair is one line of `CASES`."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import corpora
import stoker
import stoker.imgaug.augmenters as iaa
from clips import babble, write_clips
from outlined import write_pairs, write_yolo
from stoker.cli.kinds.detection import standard_augmenter
from support import class_folders, noise, small_voc
from table_writers import WRITERS, converted, write_tars

#: The samples in each data set; a prime, so that no batch size or world size divides it.
COUNT = 23


def detection(data, **options):
    defaults = {"size": (20, 24), "augment": standard_augmenter()}
    return stoker.DetectionLoader(data, **defaults | options)


def mosaic(data, **options):
    return detection(data, mosaic=0.5, mixup=0.3, **options)


def all_targets(data, **options):
    return mosaic(data, fit="top-left", targets=["polygons", "masks", "corners"], **options)


def easycv(folder, **options):
    (listing := folder / "ImageSets/Main/train.txt").parent.mkdir(parents=True, exist_ok=True)
    listing.write_text("".join(f"{file.stem}\n" for file in sorted(folder.glob("Annotations/*"))))
    return detection(stoker.detection.DetSourceVOC(listing, ["c0"], num_processes=1), **options)


def segmentation(data, **options):
    return stoker.SegmentationLoader(data, **{"size": (20, 24), "augment": standard_augmenter()} | options)


def classification(data, **options):
    return stoker.ClassificationLoader(data, size=16, **options)


def selection(path, **options):
    rest, held_out = stoker.scan(path).split(0.3, stratify=True)
    return classification(held_out + rest, **options)


def turned(image, rng):
    return image.resize((16, 16)).rotate(rng.uniform(0, 90), fillcolor=int(rng.integers(2**24)))


def transformed(data, **options):
    return stoker.ClassificationLoader(data, transform=turned, **options)


def with_lambda(data, **options):
    return detection(data, augment=iaa.Sequential([iaa.Fliplr(0.5), iaa.Lambda(), standard_augmenter()]), **options)


def speech(data, **options):
    masks = {"freq_masks": 1, "max_freq": 4, "time_masks": 1, "max_time": 4}
    augmentation = {"speed_perturbation": {"min_rate": 0.85, "max_rate": 1.15}, "spec_augment": masks}
    features = stoker.audio.LogMel(n_filt=16, dither=1e-3)
    return stoker.SpeechLoader(data, features=features, **augmentation if options["train"] else {}, **options)


def buckets(data, **options):
    return speech(data, bucket=True, **options)


def voc(folder, count):
    return small_voc(folder, count, ".jpg")


def outlined(folder, count):
    triangles = [[(2, 3), (9 + number % 4, 4), (5, 11)] for number in range(count)]
    return write_yolo(folder, [(noise(12 + n % 5, 16, 3, seed=n), [triangles[n]]) for n in range(count)], "jpg")


def pairs(folder, count):
    images = [noise(12 + number % 5, 16, 3, seed=number) for number in range(count)]
    return write_pairs(folder, [(image, image[..., 0] % 5) for image in images], "jpg")


def clips(folder, count):
    return write_clips(folder, [babble(1600 + 160 * (7 * seed % COUNT), seed) for seed in range(count)])


def packed(write, **scanning):
    """A pack with a shard for each sample, so that one sample can be damaged alone."""

    def write_pack(folder, count):
        loose = write(folder.with_name(f"{folder.name}-loose"), count)
        stoker.pack.write(stoker.scan(loose, **scanning), folder, shard_bytes=1)
        return folder

    return write_pack


class Case(NamedTuple):
    #: Writes so many samples into a folder, and gives the path that a user would name.
    write: Callable[[Path, int], Path]
    #: Makes a loader of that path.
    make: Callable[..., stoker.loader.Loader]
    #: Finds a file for each sample in the folder, if each has one that can be damaged alone.
    files: str | None
    #: Whether the order of an epoch depends on the batch size and the world size.
    is_bucketed: bool = False

    def loader(self, path, **options):
        return self.make(path, **{"batch_size": 4, "train": True, "seed": 5} | options)


CASES = {
    "detection": Case(voc, detection, "JPEGImages/*"),
    "detection from a pack": Case(packed(voc), detection, "*.arrow"),
    "detection from EasyCV": Case(voc, easycv, "JPEGImages/*"),
    "detection in mosaics": Case(voc, mosaic, "JPEGImages/*"),
    "detection of polygons": Case(outlined, all_targets, "images/*"),
    "detection of polygons from a pack": Case(
        packed(outlined, targets=["polygons", "corners"]), all_targets, "*.arrow"
    ),
    "segmentation": Case(pairs, segmentation, "images/*"),
    "segmentation from a pack": Case(packed(pairs), segmentation, "*.arrow"),
    "classification": Case(class_folders, classification, "*/*.jpg"),
    "classification from a pack": Case(packed(class_folders), classification, "*.arrow"),
    "classification with a step in Python": Case(class_folders, transformed, "*/*.jpg"),
    "detection with a step in Python": Case(voc, with_lambda, "JPEGImages/*"),
    "speech": Case(clips, speech, "*.wav"),
    "speech from a pack": Case(packed(clips), speech, "*.arrow"),
    "speech in buckets": Case(clips, buckets, "*.wav", is_bucketed=True),
    "speech from LibriSpeech's folders": Case(corpora.librispeech, speech, "*/*/*.flac"),
    "speech from Common Voice": Case(corpora.common_voice, speech, "clips/*"),
    "speech from a Kaldi folder": Case(corpora.kaldi, speech, "audio/*"),
    "speech from Lhotse's cuts": Case(corpora.lhotse, speech, "audio/*"),
    "classification from CSV": Case(converted(class_folders, WRITERS["CSV"]), classification, "image/*"),
    "classification from tar shards": Case(
        converted(class_folders, partial(write_tars, per_shard=1)), classification, "*.tar"
    ),
    "classification from Parquet": Case(converted(class_folders, WRITERS["Parquet"]), classification, None),
    "classification from a selection": Case(class_folders, selection, "*/*.jpg"),
    "detection from JSON lines": Case(converted(voc, WRITERS["JSON lines"]), detection, "image/*"),
    "detection from a saved data set": Case(converted(voc, WRITERS["a saved data set"]), mosaic, None),
    "segmentation from Parquet": Case(converted(pairs, WRITERS["Parquet"]), segmentation, None),
    "speech from a zip": Case(converted(clips, WRITERS["a zip"]), speech, None),
}


class Sample(NamedTuple):
    index: int
    valid: bool
    #: Of all else that the batch holds of it, but for the padding of speech.
    checksum: int


def arrays_in(column):
    """Polygons are lists in lists."""
    return [array for part in column for array in arrays_in(part)] if isinstance(column, list) else [column]


def samples(batches):
    found = []
    for batch in batches:
        for place, (index, valid) in enumerate(zip(batch["indices"].tolist(), batch["valid"].tolist(), strict=True)):
            parts = {key: column[place] for key, column in batch.items() if key not in ("indices", "valid")}
            if "lengths" in parts:
                parts["features"] = parts["features"][:, : parts["lengths"]]
            content = b"".join(np.asarray(array).tobytes() for array in arrays_in(list(parts.values())))
            found.append(Sample(index, valid, zlib.crc32(content)))
    return found
