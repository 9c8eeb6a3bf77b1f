"""The job that `stoker bench` times on a speech manifest: Jasper's training pipeline."""

import argparse
from collections import Counter
from functools import partial
from typing import Any

from stoker.audio import LogMel, Manifest
from stoker.cli.data_options import check_form
from stoker.cli.printing import plain
from stoker.cli.timing import batches_for, print_stats, warmed_up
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


def run(options: argparse.Namespace) -> None:
    make_loader = partial(
        SpeechLoader,
        options.file_root,
        options.path,
        batch_size=options.batch_size,
        train=True,
        **training_recipe(),
        seed=0,
        threads=options.threads,
        world_size=1,
    )
    loader = warmed_up(make_loader)
    check_form(loader.manifest, options)
    print(f"data        {plain(options.path)}: {len(loader.manifest)} clips, format {loader.manifest.format}")
    loads = Counter(index for batch in batches_for(options.seconds, loader) for index in batch["indices"].tolist())
    stats = loader.stats()
    speed = _seconds_of_audio(loader.manifest, loads, options.threads) / stats["elapsed_seconds"]
    print(f"pipeline    16 kHz, speed, trim, dither, 64 log-mels, masks; batches of {options.batch_size}")
    print_stats(stats, f"{speed:.0f} seconds of audio per second ({stats['samples']} clips)", _ADVICE)


def _seconds_of_audio(manifest: Manifest, loads: Counter[int], threads: int | None) -> float:
    """As the files hold it, before trimming and perturbation."""
    stated = {index: entry.duration for index in loads if (entry := manifest[index]) and entry.duration is not None}
    durations = stated if len(stated) == len(loads) else manifest.check_files(threads=threads)[0]
    return sum(durations.get(index, 0) * count for index, count in loads.items())
