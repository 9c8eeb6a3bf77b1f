"""What `stoker scan` says of a speech manifest."""

import argparse
from typing import Any

from stoker._support.problems import Problem
from stoker.audio import Manifest
from stoker.cli.data_options import open_data


def survey(options: argparse.Namespace) -> tuple[dict[str, Any], list[Problem]]:
    manifest = open_data(options)
    durations, problems = manifest.check_files(deep=options.deep, threads=options.threads)
    problems += _untranscribed(manifest)
    counts = {
        "format": manifest.format,
        "entries": len(manifest),
        "clips": len(durations),
        "hours": sum(durations.values()) / 3600,
        "shortest_seconds": min(durations.values(), default=None),
        "longest_seconds": max(durations.values(), default=None),
    }
    return counts, sorted(manifest.problems + problems, key=lambda problem: problem.line or 0)


def _untranscribed(manifest: Manifest) -> list[Problem]:
    """A list with no transcripts at all is for inference."""
    if not any(manifest.transcripts):
        return []
    entries = (manifest[index] for index, transcript in enumerate(manifest.transcripts) if not transcript.strip())
    return [
        Problem(manifest.file_list, entry.line, f"{entry.path}: it has no transcript", "warning")
        for entry in entries
        if entry
    ]


def describe(counts: dict[str, Any]) -> list[str]:
    span = " (clips of {shortest_seconds:.2f} to {longest_seconds:.2f} s)".format(**counts) if counts["clips"] else ""
    return [
        f"format   {counts['format']}",
        f"clips    {counts['clips']} of {counts['entries']} listed",
        f"hours    {counts['hours']:.3f}{span}",
    ]
