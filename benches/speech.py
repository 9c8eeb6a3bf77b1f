"""The speech front end beside DALI on the CPU and torch, on the same cores, in seconds of audio per second.

Every side does the same steps on the same clips in batches of 16, and nothing decoded is cached. Each peer first runs
at several thread and prefetch settings, and keeps its best. Then the sides take turns, and the medians are shown.
"""

import argparse
import itertools
import math
import multiprocessing
import os
import statistics
import tempfile
import time
import wave
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from machine import describe_machine, megabytes
from real_data import add_clips, files_in
from report import beside_goal, figure, table
from stoker.audio import LogMel, load
from stoker.reference.audio import mel_filters

CORES = len(os.sched_getaffinity(0))
RATE, BATCH_SIZE, ALIGN = 16000, 16, 16
SPEED = {"min_rate": 0.85, "max_rate": 1.15}
MASKS = {"freq_masks": 2, "max_freq": 20, "time_masks": 2, "max_time": 75}

#: Makes so many batches, leaving no work running behind it.
Side = Callable[[int], Any]


def dali_features(sound: Any) -> Any:
    from nvidia.dali import fn

    powers = fn.spectrogram(fn.preemphasis_filter(sound), nfft=512, window_length=320, window_step=160)
    mels = fn.mel_filter_bank(powers, sample_rate=RATE, nfilter=64)
    logs = fn.to_decibels(mels, multiplier=math.log(10), reference=1, cutoff_db=math.log(1e-20))
    return fn.pad(fn.normalize(logs, axes=[1]), axes=[1], align=ALIGN), logs.shape()


def dali_side(define: Callable[[], Any], threads: int, depth: int) -> Side:
    from nvidia.dali import Pipeline

    pipeline = Pipeline(BATCH_SIZE, threads, None, seed=0, prefetch_queue_depth=depth)
    with pipeline:
        pipeline.set_outputs(*define())
    pipeline.build()

    def run(batches: int) -> Any:
        # `run` would go on prefetching during the next side's turn, and start its own with finished batches.
        pipeline._first_iter = True
        for number in range(batches):
            if number <= batches - depth:
                pipeline.schedule_run()
            features = pipeline.share_outputs()[0]
            pipeline.release_outputs()
        return features

    return run


def dali_in_memory(clips: list[Any]) -> Any:
    from nvidia.dali import fn

    return dali_features(fn.external_source(lambda: clips, no_copy=True))


def dali_from_files(file_list: Path, train: bool) -> Any:
    """The operators of Jasper's graph, with none of the drop-in's checks."""
    from nvidia.dali import fn, types

    encoded, labels = fn.readers.file(file_list=str(file_list), shuffle_after_epoch=train)
    rate = fn.random.uniform(range=list(SPEED.values())) * RATE if train else RATE
    sound, _ = fn.decoders.audio(encoded, sample_rate=rate, dtype=types.FLOAT, downmix=True)
    sound = fn.slice(sound, *fn.nonsilent_region(sound, cutoff_db=-60), axes=[0])
    if train:
        sound = sound + fn.random.normal(sound) * 1e-5
    features, shapes = dali_features(sound)
    if train:
        rng = np.random.default_rng(0)

        def masks() -> tuple[Any, Any]:
            """Two bands of rows, then two of frames."""
            is_band = np.array([1, 0, 1, 0, 0, 1, 0, 1], bool)
            widths = rng.integers(0, [MASKS["max_freq"] + 1] * 4 + [MASKS["max_time"] + 1] * 4, (BATCH_SIZE, 8))
            return np.float32(rng.random((BATCH_SIZE, 8)) * is_band), np.float32(np.where(is_band, widths, 10**6))

        anchors, extents = fn.external_source(masks, num_outputs=2)
        features = fn.erase(features, anchor=anchors, shape=extents, axes=[0, 1], normalized_anchor=True)
    return features, labels, shapes


def torch_side(clips: list[Any], threads: int, workers: int) -> Side:
    """Clip by clip, so that no padding is transformed; `workers` clips at once, each on `threads` threads."""
    import torch

    window = torch.sin(torch.pi * (torch.arange(320) + 0.5) / 320) ** 2
    filters = torch.from_numpy(mel_filters(RATE, 512, 64)).float()
    pool = ThreadPoolExecutor(workers)

    def one(clip: Any) -> Any:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        sound = torch.from_numpy(clip)
        sound = torch.sub(sound, torch.cat([sound[:1], sound[:-1]]), alpha=0.97)
        spectra = torch.stft(sound, 512, 160, 320, window, return_complex=True).T
        logs = (filters @ torch.addcmul(spectra.real.square(), spectra.imag, spectra.imag).T).clamp_(1e-20).log_()
        logs -= logs.mean(1, keepdim=True)
        return logs.mul_(logs.square().mean(1, keepdim=True).rsqrt())

    def run(batches: int) -> Any:
        for _ in range(batches):
            features = list(pool.map(one, clips))
            padded = torch.zeros(len(clips), 64, -(-max(each.shape[1] for each in features) // ALIGN) * ALIGN)
            for target, each in zip(padded, features, strict=True):
                target[:, : each.shape[1]] = each
        return padded.numpy()

    return run


def stoker_in_memory(clips: list[Any]) -> Side:
    features = LogMel(pad_align=ALIGN, threads=CORES)

    def run(batches: int) -> Any:
        for _ in range(batches):
            padded, _ = features(clips)
        return padded

    return run


def write_list(paths: list[Path], batches: int, folder: Path) -> Path:
    """Names the same files over and over, by links, as DALI takes paths to be relative."""
    for number, path in enumerate(paths):
        if not (link := folder / f"{number}.flac").exists():
            link.symlink_to(path.resolve())
    file_list = folder / f"{batches}.txt"
    file_list.write_text("".join(f"{number}.flac {number}\n" for number in range(len(paths))) * batches)
    return file_list


def speech_loader(file_list: Path, train: bool) -> stoker.SpeechLoader:
    features = LogMel(silence_threshold=-60, pad_align=ALIGN, dither=1e-5 if train else 0)
    options = {"threads": CORES, "seed": 0} | ({"speed_perturbation": SPEED, "spec_augment": MASKS} if train else {})
    return stoker.SpeechLoader(None, file_list, batch_size=BATCH_SIZE, features=features, train=train, **options)


def stoker_from_files(paths: list[Path], folder: Path, train: bool) -> Side:
    loaders: dict[int, stoker.SpeechLoader] = {}

    def run(batches: int) -> Any:
        if batches not in loaders:
            loaders[batches] = speech_loader(write_list(paths, batches, folder), train)
        for batch in loaders[batches]:
            features = batch["features"]
        return features

    return run


def seconds(side: Side, batches: int) -> float:
    start = time.perf_counter()
    side(batches)
    return time.perf_counter() - start


def best(name: str, make: Callable[..., Side], **choices: list[int]) -> dict[str, Side]:
    trials = []
    for values in itertools.product(*(sorted(set(values)) for values in choices.values())):
        options = dict(zip(choices, values, strict=True))
        side = make(**options)
        side(3)
        trials.append((seconds(side, 5), options))
    options = min(trials, key=lambda trial: trial[0])[1]
    return {f"{name} ({', '.join(f'{key}={value}' for key, value in options.items())})": make(**options)}


def best_dali(define: Callable[[], Any]) -> dict[str, Side]:
    threads = [CORES, CORES + 1, 2 * CORES]
    return best("DALI", lambda threads, depth: dali_side(define, threads, depth), threads=threads, depth=[2, 3])


def compare(title: str, goal: float, sides: dict[str, Side], audio: float, same: bool, options: Any) -> list[Any]:
    """`audio` is a batch's seconds. With `same`, the sides must give the same features."""
    results = {name: side(options.batches) for name, side in sides.items()}
    results = {name: each.as_array() if hasattr(each, "as_array") else each for name, each in results.items()}
    for name, features in results.items() if same else ():
        # Jasper's trim keeps a little more of some clips.
        frames = min(features.shape[2], results["stoker"].shape[2])
        error = np.median(np.abs(features[..., :frames] - results["stoker"][..., :frames]).mean(axis=(1, 2)))
        if error > 1e-3:
            raise SystemExit(f"{name} gives other features than stoker: they differ by {error:.2g} on average")
    speeds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(options.rounds):
        for name, side in sides.items():
            speeds[name].append(audio * options.batches / seconds(side, options.batches))
    medians = {name: statistics.median(found) for name, found in speeds.items()}
    ours = medians.pop("stoker")
    peers = "; ".join(f"{name}, {figure(speed)}" for name, speed in medians.items())
    return [title, ours, peers, *beside_goal(ours / max(medians.values()), goal)]


def memory_over_an_epoch(file_list: Path) -> list[Any]:
    held = [megabytes("VmRSS") for _ in speech_loader(file_list, train=True)]
    peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(held, 4))
    return [f"Over an epoch of {len(held) * BATCH_SIZE:,} clips: the most in each quarter", peaks]


def memory_for_an_hour(file_list: Path) -> list[Any]:
    loader, before = speech_loader(file_list, train=False), megabytes("VmRSS")
    output = next(iter(loader))["features"].nbytes / 1e6
    peak = megabytes("VmHWM") - before
    return [f"The peak for an hour-long WAV, whose features take {output:.0f} MB", peak]


def write_hour(clips: list[Any], folder: Path) -> Path:
    with wave.open(str(folder / "hour.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.resize((np.concatenate(clips) * 32767).astype("<i2"), 3600 * RATE))
    (folder / "hour.txt").write_text("hour.wav 0\n")
    return folder / "hour.txt"


def alone(measure: Callable[[Path], list[Any]], file_list: Path) -> list[Any]:
    """In a fresh process, which holds neither peer."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, file_list).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_clips(parser)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--batches", type=int, default=10, help="in each turn; at least 4")
    options = parser.parse_args()
    if options.batches < 4:
        parser.error("a turn needs at least 4 batches")
    paths = list(itertools.islice(itertools.cycle(files_in(options.clips, ".flac")), BATCH_SIZE))
    clips = [load(path, RATE)[0] for path in paths]
    audio = sum(map(len, clips)) / RATE
    print(describe_machine("torch", "nvidia-dali-cuda120"))

    sides = {"stoker": stoker_in_memory(clips), **best_dali(lambda: dali_in_memory(clips))}
    sides |= best(
        "torch", lambda workers: torch_side(clips, CORES // workers, workers), workers=[1, max(CORES // 2, 1), CORES]
    )
    rows = [compare("Samples in memory to normalised log-mel", 4, sides, audio, True, options)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file_list = write_list(paths, options.batches, folder)
        for train, title, goal in [(False, "validation", 2.5), (True, "training", 4)]:
            sides = {"stoker": stoker_from_files(paths, folder, train)}
            sides |= best_dali(lambda train=train: dali_from_files(file_list, train))
            rows.append(compare(f"FLAC files to padded batches, {title}", goal, sides, audio, not train, options))
        table(["Seconds of audio per second", "stoker", "Peers", "Ratio", "Goal"], rows)
        epoch, hour = write_list(paths, 160, folder), write_hour(clips, folder)
        table(["Memory", "MB"], [alone(memory_over_an_epoch, epoch), alone(memory_for_an_hour, hour)])


if __name__ == "__main__":
    main()
