"""Checksums of every loader's batches, so that no restructuring changes one unnoticed.

After a change that is meant to, run this file as a script to write them anew, and say why in the changelog.
"""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest

import stoker
import stoker.imgaug.augmenters as iaa
from clips import write_clips
from stoker.cli.kinds.detection import standard_augmenter
from support import encode, noise, write_voc

GUARD = Path(__file__).with_name("guard")
CHECKSUMS = GUARD / "checksums.json"
#: The keys that a batch had when the checksums were written.
KEYS = "images boxes labels crowd sizes transforms crops features lengths indices valid".split()  # noqa: SIM905


def write_data(folder):
    """The JPEGs are stored, since another encoder would give other pixels."""
    images = [file.read_bytes() for file in sorted(GUARD.glob("*.jpg"))]
    images += [encode(noise(30 + 25 * number, 90, 3, seed=number)) for number in range(3)]
    write_voc(folder / "voc", [(image, [(2, 3, 30, 20), (10, 12, 38, 29)]) for image in images], ".jpg")
    for number, image in enumerate(images):
        (own := folder / "classes" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        (own / f"{number}.jpg").write_bytes(image)
    write_clips(folder / "speech", [noise(1500 + 400 * seed, seed=seed) / 512 - 0.25 for seed in range(7)], 22_050)
    stoker.pack.write(stoker.detection.scan(folder / "voc"), folder / "voc.pack")
    stoker.pack.write(stoker.audio.Manifest(folder / "speech/files.txt"), folder / "speech.pack")
    return folder


def detection(path="voc", **options):
    defaults = {"batch_size": 3, "size": (48, 64), "shuffle": True, "seed": 1}
    return lambda folder: stoker.DetectionLoader(stoker.detection.scan(folder / path), **defaults | options)


def classification(**options):
    return lambda folder: stoker.ClassificationLoader(folder / "classes", batch_size=3, size=24, seed=1, **options)


def speech(path="speech/files.txt", **options):
    features = stoker.audio.LogMel(n_filt=16, dither=1e-3, pad_align=4)
    return lambda folder: stoker.SpeechLoader(None, folder / path, batch_size=3, features=features, seed=1, **options)


def unfolded():
    blend = iaa.BlendAlpha((0, 1), iaa.Grayscale(1))
    return iaa.Sequential(
        [iaa.GaussianBlur((0, 2)), iaa.Sometimes(0.5, iaa.Rot90(1)), blend, iaa.CropAndPad(px=(-4, 4))]
    )


SPEECH_AUGMENTATION = {
    "speed_perturbation": {"min_rate": 0.9, "max_rate": 1.1},
    "spec_augment": {"freq_masks": 1, "max_freq": 4, "time_masks": 1, "max_time": 4},
}
LOADERS = {
    "detection": detection(shuffle=False),
    "detection, folded": detection(augment=standard_augmenter(), fill=114),
    "detection, folded, from a pack": detection("voc.pack", augment=standard_augmenter(), fill=114),
    "detection, unfolded": detection(augment=unfolded(), dtype="uint8", channels_last=True),
    "detection, mixed": detection(augment=standard_augmenter(), mosaic=0.7, mixup=0.5, min_visibility=0.2),
    "detection, last of three ranks": detection(rank=2, world_size=3, batch_size=2, dtype="float16"),
    "classification, centre": classification(),
    "classification, random": classification(train=True),
    "classification, augmented": classification(train=True, augment=standard_augmenter(), scale=(0.3, 1)),
    "classification, centre, unfolded": classification(augment=unfolded()),
    "speech": speech(),
    "speech, augmented": speech(train=True, **SPEECH_AUGMENTATION),
    "speech, augmented, from a pack": speech("speech.pack", train=True, **SPEECH_AUGMENTATION),
    "speech, in buckets": speech(train=True, bucket=True, max_duration=0.16),
}


def checksums(loader):
    """For each key, of two epochs; and the state after them."""
    found = {}
    for batch in [*loader, *loader]:
        for key in filter(batch.keys().__contains__, KEYS):
            for array in map(np.asarray, batch[key]):
                found[key] = zlib.crc32(f"{array.dtype}{array.shape}".encode() + array.tobytes(), found.get(key, 0))
    return found | {"state": loader.state_dict()}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("guard"))


@pytest.mark.parametrize("name", LOADERS)
def test_the_batches_are_unchanged(data, simd, name):
    assert checksums(LOADERS[name](data)) == json.loads(CHECKSUMS.read_text())[name]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        folder = write_data(Path(place))
        lines = [f"{json.dumps(name)}: {json.dumps(checksums(make(folder)))}" for name, make in LOADERS.items()]
    CHECKSUMS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
