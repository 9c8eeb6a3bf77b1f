"""Signals, audio files and manifests that tests of several parts need."""

import io
import json
import zlib

import numpy as np
import soundfile

import stoker


def hiss(*shape, seed=0, level=0.5):
    return np.random.default_rng(seed).uniform(-level, level, shape).astype(np.float32)


def tone(hertz, count, rate=16000):
    return np.sin(2 * np.pi * hertz * np.arange(count) / rate)


def voice(count, channels=None, seed=0):
    """A wavering tone over noise, which predictors and lossy codecs can work on."""
    time = np.arange(count)
    wave = 0.4 * np.sin(time * 0.06 + 9 * np.sin(time / 700 + seed)) * (0.6 + 0.4 * np.cos(time / 1900))
    if channels is None:
        return (wave + hiss(count, seed=seed, level=0.02)).astype(np.float32)
    return (wave[:, None] * np.linspace(1, 0.7, channels) + hiss(count, channels, seed=seed, level=0.02)).astype("f4")


def sound_file(samples, format="WAV", subtype=None, rate=16000, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format, **options)
    return file.getvalue()


def by_libsndfile(data):
    samples, rate = soundfile.read(io.BytesIO(data), always_2d=True)
    return samples.mean(axis=1), rate


def small_corpus(folder, count=23):
    """Clip n lasts 100 + 10 * (7n mod count) ms. Gives NeMo's manifest; `list.txt` and `jasper.json` lie beside it."""
    (folder / "clips").mkdir(parents=True)
    entries = [(f"clips/{n:02}.wav", (10 + 7 * n % count) / 100, f"word {n}") for n in range(count)]
    for seed, (name, seconds, _) in enumerate(entries):
        (folder / name).write_bytes(sound_file(voice(round(seconds * 16000), seed=seed)))
    (folder / "list.txt").write_text("".join(f"{entry[0]} {100 + n}\n" for n, entry in enumerate(entries)))
    jasper = [
        {"files": [{"fname": name}], "original_duration": time, "transcript": text} for name, time, text in entries
    ]
    (folder / "jasper.json").write_text(json.dumps(jasper, indent=1))
    nemo = [{"audio_filepath": name, "duration": time, "text": text} for name, time, text in entries]
    return json_lines(folder / "nemo.json", nemo)


def json_lines(path, entries):
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return path


def speech_loader(manifest, **options):
    defaults = {
        "batch_size": 4,
        "features": stoker.audio.LogMel(n_filt=16, dither=1e-3),
        "train": True,
        "seed": 5,
    }
    if options.get("train", True):
        defaults["speed_perturbation"] = {"min_rate": 0.85, "max_rate": 1.15}
        defaults["spec_augment"] = {"freq_masks": 1, "max_freq": 4, "time_masks": 1, "max_time": 4}
    return stoker.SpeechLoader(None, manifest, **defaults | options)


def clips_of(batches):
    """For each clip in turn: its index, whether it is valid, and its features without padding."""
    return [
        (int(index), bool(valid), features[:, :length])
        for batch in batches
        for index, valid, features, length in zip(
            *(batch[key] for key in ("indices", "valid", "features", "lengths")), strict=True
        )
    ]


def checksums(batches):
    return [(index, valid, zlib.crc32(features.tobytes())) for index, valid, features in clips_of(batches)]
