"""The `stoker` command."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

import stoker
from stoker._terminal import plain
from stoker.cli.wording import with_flags


def _parser() -> argparse.ArgumentParser:
    # These take a while, and so are imported where Ctrl-C is caught.
    from stoker.cli import bench, info, pack, preview, scan, stats

    parser = argparse.ArgumentParser(prog="stoker", description=stoker.__doc__)
    parser.add_argument("--version", action="version", version=f"stoker {stoker.__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, module in {
        "bench": bench,
        "info": info,
        "pack": pack,
        "preview": preview,
        "scan": scan,
        "stats": stats,
    }.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")

    with warnings.catch_warnings():
        warnings.simplefilter("always", stoker.StokerWarning)
        warnings.showwarning = _show_warning
        try:
            options = _parser().parse_args(arguments)
            status = options.run(options)
            sys.stdout.flush()
        except stoker.StokerError as error:
            print(f"stoker: error: {plain(with_flags(error))}", file=sys.stderr)
            return 1
        except BrokenPipeError:
            # The reader has gone, as `head` does.
            _drop_output()
            return 141
        except OSError as error:
            print(f"stoker: error: {plain(error)}", file=sys.stderr)
            _drop_output()
            return 1
        except KeyboardInterrupt:
            return 130
    return status or 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"stoker: warning: {plain(with_flags(message))}", file=sys.stderr)


def _drop_output() -> None:
    """What could not be written is still buffered, and Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
