"""Calls of every augmenter, one module for each family, which several tests and the table in the manual go through.

`FIXED` holds (tolerance, name, arguments) with parameters that leave nothing to chance, and `RANDOM` (name, arguments).
A name is a path below `augmenters`, such as "pillike.Equalize". Arguments are a dict, or a function of the library.
"""

import importlib
import pkgutil
from operator import attrgetter

# The mean and the 99th percentile of the difference from imgaug, in grey levels.
EXACT, TABLE, BLUR, WARP, COLOUR, JPEG = (0, 0), (0.55, 1), (0.6, 2), (0.7, 5), (1.3, 6), (2, 12)

# The classes that a call on one picture cannot show, and where they are tested.
TESTED_APART = {
    "Lambda": "Runs your function",
    "AssertLambda": "Runs your function",
    "AssertShape": "Changes nothing",
    "SaveDebugImageEveryNBatches": "Changes nothing; its picture has another layout",
    "BlendAlphaBoundingBoxes": "Within 1 grey level, given boxes",
    "BlendAlphaSegMapClassIds": "Within 1 grey level, given a segmentation map",
}


def cases(kind):
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return [case for module in modules for case in getattr(module, kind, [])]


def build(library, name, arguments, **more):
    return attrgetter(name)(library.augmenters)(**(arguments(library) if callable(arguments) else arguments), **more)


def title(value):
    return "..." if callable(value) else str(value)


class _Spelled:
    """Stands in for a library, and spells out what a function of arguments builds from it."""

    def __init__(self, text):
        self.text = text

    def __getattr__(self, name):
        return _Spelled(f"{self.text}.{name}")

    def __call__(self, *given, **named):
        return _Spelled(f"{self.text}({', '.join([*map(repr, given), *(f'{k}={v!r}' for k, v in named.items())])})")

    def __repr__(self):
        return self.text


def call_text(name, arguments):
    return repr(build(_Spelled("ia"), name, arguments))
