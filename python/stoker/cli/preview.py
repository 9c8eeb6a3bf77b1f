"""Draws a grid of augmented samples with their targets or classes, or of spectrograms."""

import argparse
import os

from stoker._support import drawing
from stoker._support.checks import whole_number
from stoker._terminal import counted, plain
from stoker.cli.data_options import PATH_HELP, add_data_options, open_data
from stoker.cli.kinds import commands_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=os.path.expanduser, required=True, help="the PNG to write"
    )
    add_data_options(parser)
    parser.add_argument("--count", type=int, default=16, help="of samples; default: %(default)s")
    parser.add_argument("--size", type=int, help="the side of each image; default: 320")
    parser.add_argument("--seed", type=int, default=0, help="picks the samples and the draws; default: %(default)s")
    parser.add_argument("--no-augment", action="store_true", help="show the samples as they are")
    parser.add_argument("--mosaic", type=float, metavar="CHANCE", help="of making a sample from four images")


def run(options: argparse.Namespace) -> None:
    drawing.check_name(options.output)
    options.batch_size = whole_number(options.count, "--count", 1, 1024)
    data = open_data(options)
    cells, columns = commands_for(data).preview(data, options)
    drawing.save_grid(cells, columns, options.output)
    print(f"{plain(options.output)}: {counted(len(cells), 'sample')}")
