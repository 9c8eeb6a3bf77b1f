"""Writes a data set as Arrow shards. Run it again to finish or mend a pack."""

import argparse
import sys
import time

import stoker
from stoker._support.checks import whole_number
from stoker._terminal import counted, plain
from stoker.cli.data_options import PATH_HELP, add_data_options, open_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument("out", metavar="OUT", help="a new or empty folder")
    add_data_options(parser)
    parser.add_argument("--max-side", type=int, metavar="PIXELS", help="store larger images with this longer side")
    parser.add_argument("--shard-mib", type=int, metavar="MIB", help="default: 16 to 256, by the size of the data")
    parser.add_argument("--ray", metavar="ADDRESS", help="write the shards on this Ray cluster, such as auto")


def run(options: argparse.Namespace) -> int:
    started = time.perf_counter()
    shard_bytes = None if options.shard_mib is None else whole_number(options.shard_mib, "--shard-mib", 1, 2**20) << 20
    settings = {"max_side": options.max_side, "threads": options.threads, "ray": options.ray}
    try:
        packed = stoker.pack.write(open_data(options), options.out, shard_bytes=shard_bytes, **settings)
    except KeyboardInterrupt:
        print("stoker: interrupted; run the same command again to finish the pack", file=sys.stderr)
        raise
    samples, shards = counted(packed.samples, "sample"), counted(packed.shards, "shard")
    seconds = time.perf_counter() - started
    print(f"{plain(options.out)}: {samples} in {shards}, {packed.size / 1e6:.1f} MB, {seconds:.1f} s")
    if errors := sum(problem.severity == "error" for problem in packed.problems):
        # So that a script which goes on to delete the source stops here.
        print(f"stoker: error: the pack can be used, but {errors} of its samples cannot", file=sys.stderr)
    return 1 if errors else 0
