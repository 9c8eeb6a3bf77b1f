"""Opening a million utterances in each layout that lists them, each in a new process. No clip is opened."""

import gzip
import json
import multiprocessing
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import stoker
from machine import describe_machine, megabytes
from report import beside_goal, table

COUNT, PER_RECORDING = 1_000_000, 50
#: Lhotse takes a minute and gigabytes for all, so it reads so many, and its figures are scaled up.
LHOTSE_COUNT = 100_000


class Utterance(NamedTuple):
    id: str
    recording: str
    start: float
    duration: float
    text: str

    @property
    def path(self) -> str:
        return f"/data/corpus/audio/{self.recording[:6]}/{self.recording}.flac"


def utterances(count: int, words_in_each: int) -> Iterator[Utterance]:
    rng = random.Random(0)
    words = ["".join(rng.choices("ETAOINSHRDLUCMFWYP", k=rng.randint(2, 7))) for _ in range(5000)]
    for number in range(count):
        recording, place = f"POD{number // PER_RECORDING:07}", number % PER_RECORDING
        start, duration = round(place * 20 + rng.random(), 2), round(rng.uniform(1, 15), 2)
        text = " ".join(rng.choices(words, k=words_in_each))
        yield Utterance(f"{recording}_S{place:04}", recording, start, duration, text)


def write_cuts(folder: Path, count: int, words_in_each: int = 12) -> Path:
    """They have the keys that Lhotse writes for cuts that were trimmed to their supervisions."""
    with gzip.open(path := folder / "cuts.jsonl.gz", "wt", compresslevel=6) as file:
        for own in utterances(count, words_in_each):
            span = {"duration": own.duration, "channel": 0}
            supervision = {"id": own.id, "recording_id": own.recording, "start": 0, **span, "text": own.text}
            recording = {
                "id": own.recording,
                "sources": [{"type": "file", "channels": [0], "source": own.path}],
                **{"sampling_rate": 16000, "num_samples": 16_000_000, "duration": 1000.0, "channel_ids": [0]},
            }
            supervisions = [supervision | {"language": "English", "speaker": own.recording}]
            cut = {"id": own.id, "start": own.start, **span, "supervisions": supervisions, "recording": recording}
            print(json.dumps(cut | {"type": "MonoCut"}), file=file)
    return path


def write_long_cuts(folder: Path, count: int) -> Path:
    return write_cuts(folder, count, 33)


def write_kaldi(folder: Path, count: int) -> Path:
    listed = list(utterances(count, 12))
    files = {
        "wav.scp": (f"{own.recording} flac -cds {own.path} |" for own in listed[::PER_RECORDING]),
        "segments": (f"{own.id} {own.recording} {own.start} {own.start + own.duration:.2f}" for own in listed),
        "text": (f"{own.id} {own.text}" for own in listed),
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))
    return folder


def write_common_voice(folder: Path, count: int) -> Path:
    with open(folder / "train.tsv", "w") as rows, open(folder / "clip_durations.tsv", "w") as durations:
        print("client_id\tpath\tsentence\tup_votes\tdown_votes\tlocale", file=rows)
        for number, own in enumerate(utterances(count, 12)):
            name = f"common_voice_en_{number:08}.mp3"
            print(f"{own.recording:0>128}\t{name}\t{own.text}\t2\t0\ten", file=rows)
            print(f"{name}\t{own.duration * 1000:.0f}", file=durations)
    return folder / "train.tsv"


def measured(read: Callable[[], int], count: int) -> tuple[float, float]:
    """The seconds, and the MB by which the process grew at its peak."""
    before, start = megabytes("VmRSS"), time.perf_counter()
    assert read() == count
    return time.perf_counter() - start, megabytes("VmHWM") - before


def by_stoker(path: Path) -> tuple[float, float]:
    scan = stoker.scan
    return measured(lambda: len(data := scan(path)) - len(data.problems), COUNT)


def by_lhotse(path: Path) -> tuple[float, float]:
    from lhotse import load_manifest

    seconds, grown = measured(lambda: len(load_manifest(path)), LHOTSE_COUNT)
    return seconds * COUNT / LHOTSE_COUNT, grown * COUNT / LHOTSE_COUNT


def run(
    write: Callable[[Path, int], Path], read: Callable[[Path], tuple[float, float]], count: int = COUNT
) -> tuple[float, float]:
    with (
        tempfile.TemporaryDirectory() as name,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        return pool.apply(read, [pool.apply(write, [Path(name), count])])


def rows() -> Iterator[list[object]]:
    for title, write in {"12 words each": write_cuts, "33 words each, as in LibriSpeech": write_long_cuts}.items():
        seconds, grown = run(write, by_stoker)
        goals = [*beside_goal(seconds, 3, at_most=True), *beside_goal(grown, 200, at_most=True)]
        yield [f"Lhotse's cuts, gzipped, {title}", *goals]
    others = {
        "The first by Lhotse's `load_manifest`, scaled up from a tenth": (write_cuts, by_lhotse, LHOTSE_COUNT),
        "A Kaldi folder with segments": (write_kaldi, by_stoker, COUNT),
        "Common Voice with its durations": (write_common_voice, by_stoker, COUNT),
    }
    for title, job in others.items():
        seconds, grown = run(*job)
        yield [title, seconds, "", grown]


if __name__ == "__main__":
    print(describe_machine())
    table(["A million utterances", "Seconds", "Goal", "MB at the peak", "Goal"], rows())
