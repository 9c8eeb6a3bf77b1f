"""The commands on a list of speech clips. The pipeline is that which trains Jasper."""

import argparse
import os
from collections import Counter
from functools import partial
from typing import Any

from PIL.Image import Image

from stoker._support import checks, drawing
from stoker._support.problems import Problem
from stoker._support.progress import Progress
from stoker._terminal import counted
from stoker.audio import LogMel, Manifest
from stoker.audio._backends import kernel
from stoker.cli.kinds.figures import Facts, Histograms, by_octave, report_failures, spread
from stoker.cli.timing import batches_for, loader_options, print_stats, warmed_up
from stoker.loader import SpeechLoader

_ADVICE = {
    "decode": "add cores, or store the clips as WAV at 16 kHz on a fast disk",
    "features": "add cores, or perturb the speed of fewer clips",
}


def training_recipe() -> dict[str, Any]:
    return {
        "features": LogMel(dither=1e-5, silence_threshold=-60, pad_align=16),
        "speed_perturbation": {"min_rate": 0.85, "max_rate": 1.15},
        "spec_augment": {"freq_masks": 2, "max_freq": 20, "time_masks": 2, "max_time": 75},
    }


def survey(manifest: Manifest, options: argparse.Namespace) -> tuple[Facts, list[Problem]]:
    durations, problems = manifest.check_files(deep=options.deep, threads=options.threads)
    problems += _untranscribed(manifest)
    facts = {
        "format": manifest.format,
        "entries": len(manifest),
        "clips": len(durations),
        "hours": sum(durations.values()) / 3600,
        "shortest_seconds": min(durations.values(), default=None),
        "longest_seconds": max(durations.values(), default=None),
        "notes": manifest.notes,
    }
    return facts, sorted(manifest.problems + problems, key=lambda problem: (problem.file, problem.line or 0))


def _untranscribed(manifest: Manifest) -> list[Problem]:
    """A list with no transcripts at all is for inference."""
    if not any(manifest.transcripts):
        return []
    return [
        Problem(manifest.list_of(index), entry.line, f"{entry.path}: it has no transcript", "warning")
        for index, transcript in enumerate(manifest.transcripts)
        if not transcript.strip() and (entry := manifest[index])
    ]


def describe(facts: Facts) -> list[str]:
    span = " (clips of {shortest_seconds:.2f} to {longest_seconds:.2f} s)".format(**facts) if facts["clips"] else ""
    return [
        f"clips    {facts['clips']} of {facts['entries']} listed",
        f"hours    {facts['hours']:.3f}{span}",
        *(f"note: {note}" for note in facts["notes"]),
    ]


def bench(manifest: Manifest, options: argparse.Namespace) -> None:
    loader = warmed_up(partial(SpeechLoader, manifest, train=True, **training_recipe(), **loader_options(options)))
    loads = Counter(index for batch in batches_for(options.seconds, loader) for index in batch["indices"].tolist())
    stats = loader.stats()
    speed = _seconds_of_audio(manifest, loads, options.threads) / stats["elapsed_seconds"]
    print(f"pipeline    16 kHz, speed, trim, dither, 64 log-mels, masks; batches of {options.batch_size}")
    print_stats(stats, f"{speed:.0f} seconds of audio per second ({counted(stats['samples'], 'clip')})", _ADVICE)


def _seconds_of_audio(manifest: Manifest, loads: Counter[int], threads: int | None) -> float:
    """The audio counts as the files hold it, before trimming and perturbation."""
    stated = {index: entry.duration for index in loads if (entry := manifest[index]) and entry.duration is not None}
    durations = stated if len(stated) == len(loads) else manifest.check_files(threads=threads)[0]
    return sum(durations.get(index, 0) * count for index, count in loads.items())


def preview(manifest: Manifest, options: argparse.Namespace) -> tuple[list[Image], int]:
    def caption(index: int) -> str:
        entry = manifest[index]
        return f"{os.path.basename(entry.path if entry else '')}  {''.join(manifest.transcripts[index : index + 1])}"

    recipe = {"features": LogMel()} if options.no_augment else training_recipe()
    batch = next(iter(SpeechLoader(manifest, train=True, **recipe, **loader_options(options))))
    clips = zip(batch["features"], batch["lengths"], batch["indices"].tolist(), strict=True)
    return [drawing.spectrogram(features[:, :length], caption(index), 640) for features, length, index in clips], 2


def stats(manifest: Manifest, options: argparse.Namespace) -> tuple[Facts, Histograms]:
    """They are those of the log-mels before `LogMel` normalises each clip, after which they would be 0 and 1."""
    usable = [index for index in range(len(manifest)) if manifest[index]]
    entries = [usable[number] for number in spread(len(usable), options)]
    with Progress("Decoding") as show:
        mean, std, durations, problems = kernel(LogMel()._settings).stats(
            manifest._entries, entries, checks.threads(options.threads), show
        )
    report_failures([str(Problem(*fields)) for fields in problems], len(entries))
    facts = {"clips": len(durations), "scale": "64 log-mels at 16 kHz, before normalising", "mean": mean, "std": std}
    return facts, {"clips by seconds": by_octave(durations)}
