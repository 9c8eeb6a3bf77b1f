"""The front ends and batches of today's speech models beside their usual makers, in seconds of audio per second.

The two sides of a row do the same steps on the same clips and cores, and take turns. Nothing decoded is cached.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from numpy.typing import NDArray

import stoker
from machine import describe_machine
from real_data import add_clips, files_in
from report import beside_goal, table
from stoker.audio import FrontEnd, KaldiFbank, Waveform, WhisperLogMel

CORES, RATE, BATCH_SIZE, COUNT = len(os.sched_getaffinity(0)), 16000, 16, 512
Samples = NDArray[np.float32]
#: Goes through the clips once, and leaves no work running behind it.
Side = Callable[[], object]


def row(work: str, peer: str, goal: float, seconds: float, ours: Side, theirs: Side, turns: int = 3) -> list[object]:
    def speed(side: Side) -> float:
        start = time.perf_counter()
        side()
        return seconds / (time.perf_counter() - start)

    speeds = [(speed(ours), speed(theirs)) for _ in range(1 + turns)][1:]
    own, other = map(statistics.median, zip(*speeds, strict=True))
    return [work, own, peer, other, *beside_goal(own / other, goal)]


def epoch_of(batches: object) -> Side:
    return lambda: sum(1 for _ in batches)


def our_loader(paths: list[str], features: FrontEnd, **options: object) -> Side:
    data = stoker.scan({"audio": paths, "text": ["a"] * len(paths)})
    return epoch_of(stoker.SpeechLoader(data, batch_size=BATCH_SIZE, features=features, threads=CORES, **options))


def data_loader(paths: list[str], collate: Callable[[list[str]], object]) -> Side:
    options = {"collate_fn": collate, "num_workers": CORES, "persistent_workers": True}
    return epoch_of(torch.utils.data.DataLoader(paths, BATCH_SIZE, True, **options))


def front_end_rows(clips: list[Samples]) -> list[list[object]]:
    from asrfront import sensevoice, whisper

    def each(front_end: Callable[[Samples], Samples]) -> Side:
        return lambda: [front_end(clip).shape for clip in clips]

    pairs = {
        "Whisper's": (WhisperLogMel(threads=1), whisper.log_mel),
        "Kaldi's": (KaldiFbank(window_type="hamming", threads=1), sensevoice.fbank_raw),
    }
    for ours, theirs in pairs.values():
        assert abs(ours(clips[0]) - theirs(clips[0])).mean() < 1e-4
    seconds = sum(map(len, clips)) / RATE
    return [
        row(f"Samples to {name} features, on one core", "asrfront", 1.5, seconds, each(ours), each(theirs), 101)
        for name, (ours, theirs) in pairs.items()
    ]


def whisper_side(paths: list[str]) -> Side:
    from transformers import WhisperFeatureExtractor

    def collate(names: list[str]) -> torch.Tensor:
        clips = [soundfile.read(name, dtype="float32")[0] for name in names]
        return extractor(clips, sampling_rate=RATE, return_tensors="pt").input_features

    extractor = WhisperFeatureExtractor()
    return data_loader(paths, collate)


def lhotse_side(paths: list[str], noises: list[str]) -> Side:
    """icefall's recipe, on the fly."""
    from lhotse import CutSet, Fbank, Recording, SupervisionSegment
    from lhotse.dataset import (
        CutMix,
        K2SpeechRecognitionDataset,
        OnTheFlyFeatures,
        PerturbSpeed,
        SimpleCutSampler,
        SpecAugment,
    )

    def cuts_of(names: list[str]) -> CutSet:
        cuts = [Recording.from_file(name, f"{number}-{Path(name).stem}").to_cut() for number, name in enumerate(names)]
        for cut in cuts:
            cut.supervisions = [SupervisionSegment(cut.id, cut.recording_id, 0, cut.duration, text="a")]
        return CutSet.from_cuts(cuts)

    mixing = CutMix(cuts_of(noises).drop_supervisions(), snr=(10, 20), p=0.5, pad_to_longest=False)
    dataset = K2SpeechRecognitionDataset(
        cut_transforms=[PerturbSpeed([0.9, 1.1], p=2 / 3), mixing],
        input_transforms=[SpecAugment(time_warp_factor=None, num_frame_masks=2, p=1)],
        input_strategy=OnTheFlyFeatures(Fbank()),
    )
    sampler = SimpleCutSampler(cuts_of(paths), max_cuts=BATCH_SIZE, shuffle=True)
    return epoch_of(
        torch.utils.data.DataLoader(dataset, None, sampler=sampler, num_workers=CORES, persistent_workers=True)
    )


def resampled(names: list[str]) -> torch.Tensor:
    clips = [torch.from_numpy(soxr.resample(*soundfile.read(name, dtype="float32"), RATE)) for name in names]
    return torch.nn.utils.rnn.pad_sequence(clips, batch_first=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_clips(parser)
    files = files_in(parser.parse_args().clips, ".flac")
    clips = [soundfile.read(file, dtype="float32")[0] for file in files]
    numbers = [number % len(files) for number in range(COUNT)]
    paths, seconds = [str(files[number]) for number in numbers], sum(len(clips[number]) for number in numbers) / RATE
    rows = front_end_rows(clips)
    sides = our_loader(paths, WhisperLogMel(), train=True), whisper_side(paths)
    rows.append(row("FLAC files to Whisper batches", "soundfile and Transformers", 12, seconds, *sides))
    with tempfile.TemporaryDirectory() as folder:
        noises, mp3s = (
            [f"{folder}/{number}.wav" for number in range(8)],
            [f"{folder}/{file.stem}.mp3" for file in files],
        )
        for number, name in enumerate(noises):
            soundfile.write(name, np.random.default_rng(number).normal(0, 0.1, 60 * RATE), RATE, "PCM_16")
        ours = our_loader(
            paths,
            KaldiFbank(snip_edges=False, high_freq=-400, scale=1),
            train=True,
            speed_perturbation={"min_rate": 1 / 1.1, "max_rate": 1 / 0.9, "discrete": True},
            noise=stoker.scan({"audio": noises}, columns={"text": None}),
            spec_augment={"freq_masks": 2, "max_freq": 27, "time_masks": 2, "max_time": 100},
        )
        rows.append(
            row(
                "The same to fbank, with speed, noise and masks", "Lhotse", 6, seconds, ours, lhotse_side(paths, noises)
            )
        )
        for name, clip in zip(mp3s, clips, strict=True):
            # As in Common Voice: one channel, at 64 kbit/s.
            soundfile.write(
                name, soxr.resample(clip, RATE, 48000), 48000, bitrate_mode="CONSTANT", compression_level=0.89
            )
        paths = [mp3s[number] for number in numbers]
        sides = our_loader(paths, Waveform(), train=True), data_loader(paths, resampled)
        rows.append(row("MP3 at 48 kHz to batches at 16 kHz", "soundfile and soxr", 2, seconds, *sides))
    print(describe_machine("asrfront", "transformers", "lhotse", "soundfile", "soxr"))
    table(["Work", "stoker", "Peer", "Its speed", "Ratio", "Goal"], rows)


if __name__ == "__main__":
    main()
