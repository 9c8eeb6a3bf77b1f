"""Writes a data set as Arrow shards. Run it again to finish or mend a pack."""

import argparse
import time

import stoker
from stoker.cli.data_options import add_data_options, open_data
from stoker.cli.printing import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a data set or a speech manifest")
    parser.add_argument("out", metavar="OUT", help="a new or empty folder")
    add_data_options(parser)
    parser.add_argument(
        "--classes", nargs="+", metavar="NAME", help="the classes to keep, in the order of their labels"
    )
    parser.add_argument("--max-side", type=int, metavar="PIXELS", help="store larger pictures with this longer side")
    parser.add_argument("--shard-mib", type=int, metavar="MIB", help="default: 16 to 256, by the size of the data")
    parser.add_argument("--ray", metavar="ADDRESS", help="write the shards on this Ray cluster, such as auto")


def run(options: argparse.Namespace) -> None:
    started, sizes = (
        time.perf_counter(),
        {"max_side": options.max_side, "shard_bytes": options.shard_mib and options.shard_mib << 20},
    )
    packed = stoker.pack.write(open_data(options), options.out, threads=options.threads, ray=options.ray, **sizes)
    shards = f"{packed.shards} shard{'s' * (packed.shards != 1)}"
    seconds = time.perf_counter() - started
    print(f"{plain(options.out)}: {packed.samples} samples in {shards}, {packed.size / 1e6:.1f} MB, {seconds:.1f} s")
