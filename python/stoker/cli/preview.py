"""Draws a grid of augmented samples with their boxes, or of spectrograms."""

import argparse
import math
import os
from typing import Any

import stoker
from stoker._support.checks import whole_number
from stoker.cli import bench_detection, bench_speech
from stoker.cli.data_options import add_data_options, check_form, is_speech, open_data
from stoker.cli.printing import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a data set, a speech manifest or a pack")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the PNG to write")
    add_data_options(parser)
    parser.add_argument("--count", type=int, default=16, help="of samples; default: %(default)s")
    parser.add_argument("--size", type=int, help="the side of each picture; default: 320")
    parser.add_argument("--seed", type=int, default=0, help="picks the samples and the draws; default: %(default)s")
    parser.add_argument("--no-augment", action="store_true", help="show the samples as they are")
    parser.add_argument("--mosaic", type=float, metavar="CHANCE", help="of making a sample from four pictures")


def run(options: argparse.Namespace) -> None:
    from stoker.cli import drawing

    drawing.check_name(options.output)
    count = whole_number(options.count, "--count", 1, 1024)
    common = {"batch_size": count, "seed": options.seed, "threads": options.threads, "world_size": 1}
    if is_speech(options):
        recipe = {"features": stoker.audio.LogMel()} if options.no_augment else bench_speech.training_recipe()
        speech = stoker.SpeechLoader(options.file_root, options.path, train=True, **recipe, **common)
        check_form(speech.manifest, options)
        clips = next(iter(speech))
        rows = zip(clips["features"], clips["lengths"], clips["indices"].tolist(), strict=True)
        cells = [drawing.spectrogram(own[:, :length], _caption(speech, index), 640) for own, length, index in rows]
        columns = 2
    else:
        annotations, augment = open_data(options), None if options.no_augment else bench_detection.standard_augmenter()
        form: dict[str, Any] = {
            "size": 320 if options.size is None else options.size,
            "dtype": "uint8",
            "channels_last": True,
        }
        loader = stoker.DetectionLoader(
            annotations, augment=augment, shuffle=True, mosaic=options.mosaic or 0, **form, **common
        )
        batch = next(iter(loader))
        samples = zip(batch["images"], batch["boxes"], batch["labels"], strict=True)
        cells = [drawing.with_boxes(*sample, annotations.classes) for sample in samples]
        columns = math.ceil(math.sqrt(len(cells)))
    drawing.save_grid(cells, columns, options.output)
    print(f"{plain(options.output)}: {len(cells)} samples")


def _caption(loader: "stoker.SpeechLoader", index: int) -> str:
    entry = loader.manifest[index]
    return f"{os.path.basename(entry.path if entry else '')}  {''.join(loader.transcripts[index : index + 1])}"
