"""Prints stoker's public names, arguments and flags. `tests/surface.txt` holds them, so a change is never by accident.

`stoker.imgaug` is left out: the tests of parity hold it to imgaug's own surface.
"""

import contextlib
import importlib
import inspect
import io
import re
from collections.abc import Iterator
from typing import Any

from stoker.cli import main as command

MODULES = [
    "",
    ".audio",
    ".datasets",
    ".detection",
    ".errors",
    ".loader",
    ".pack",
    ".recipes",
    ".program",
    ".reduce",
    ".stages",
]
#: They need DALI, so `__all__` leaves them out.
LAZY = {"stoker.audio": ["DaliPipeline", "DaliTritonPipeline", "serialize_dali_triton_pipeline"]}


def signature(function: Any) -> str:
    """Without annotations, which may change."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ""
    text = str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"]))
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def describe(name: str, value: Any) -> Iterator[str]:
    if not inspect.isclass(value):
        yield name + (signature(value) if inspect.isfunction(value) else "")
    elif issubclass(value, BaseException):
        yield f"{name}: {', '.join(base.__name__ for base in value.__bases__)}"
    else:
        bases = [base for base in reversed(value.__mro__) if base.__module__.startswith("stoker")]
        members = {key: member for base in bases for key, member in vars(base).items() if not key.startswith("_")}
        is_dict = hasattr(value, "__required_keys__")
        yield f"{name}: {', '.join(value.__annotations__)}" if is_dict else name + signature(value)
        for key in sorted(members):
            yield f"{name}.{key}{signature(getattr(value, key)) if callable(getattr(value, key)) else ''}"


def help_of(*words: str) -> str:
    with contextlib.redirect_stdout(text := io.StringIO()), contextlib.suppress(SystemExit):
        command([*words, "--help"])
    return text.getvalue()


def surface() -> Iterator[str]:
    for module in (importlib.import_module(f"stoker{suffix}") for suffix in MODULES):
        defined = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        for name in sorted([*getattr(module, "__all__", defined), *LAZY.get(module.__name__, [])]):
            # The loaders are described once, in their own module.
            is_alias = module.__name__ == "stoker" and name.endswith("Loader")
            yield from describe(f"{module.__name__}.{name}", None if is_alias else getattr(module, name))
    for name in re.findall(r"^    (\w+) ", help_of(), re.M):
        flags = re.findall(r"-[-a-z]+", help_of(name).partition("\n\n")[0])
        yield f"stoker {name}: {' '.join(flags)}"


if __name__ == "__main__":
    print(*surface(), sep="\n")
