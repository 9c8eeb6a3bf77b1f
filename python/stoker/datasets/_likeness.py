"""Passing for a data set of Hugging Face's, in a program that has imported theirs too."""

import functools
import sys


def with_their_dataset(kind: type) -> type:
    """A class that derives from `kind` and from `datasets.Dataset`; or `kind` itself, if that is not imported."""
    theirs = getattr(sys.modules.get("datasets.arrow_dataset"), "Dataset", None)
    return kind if theirs is None or issubclass(kind, theirs) else _derived(kind, theirs)


@functools.cache
def _derived(kind: type, theirs: type) -> type:
    def new(cls: type, *arguments: object, **keywords: object) -> object:
        """Whoever calls `dataset.__class__(...)` gets one of ours, and nothing of theirs is inherited."""
        return kind(*arguments, **keywords)

    return type(kind.__name__, (kind, theirs), {"__module__": kind.__module__, "__new__": new})
