"""Generated features with rows that fit them, and a strict comparison of what two libraries read."""

import os

import numpy as np
from hypothesis import strategies as st

from stoker import datasets as ours

os.environ |= {"HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = [*INTEGERS, "float16", "float32", "float64", "bool"]
NAMES = st.sampled_from(["b", "a", "é 漢", "_type", "x.y"])


def peer():
    import datasets

    return datasets


def for_peer(features):
    def convert(own):
        if isinstance(own, dict):
            return {name: convert(member) for name, member in own.items()}
        make = getattr(peer(), type(own).__name__)
        return make(**{key: convert(value) if key == "feature" else value for key, value in fields(own)})

    def fields(own):
        return [(key, value) for key, value in vars(own).items() if not key.startswith("_")]

    return peer().Features(convert(features))


def arrays(dtypes):
    def make(first, rest, dtype):
        return getattr(ours, f"Array{len(rest) + 1}D")((first, *rest), dtype)

    sides = st.integers(1, 2)
    return st.builds(make, st.none() | sides, st.lists(sides, min_size=1, max_size=4), dtypes)


def features(dtypes=NUMBERS, names=NAMES):
    scalars = st.sampled_from([*dtypes, "string", "large_string", "binary"]).map(ours.Value)
    nested = st.recursive(
        scalars | st.just(ours.ClassLabel(names=["cat", "dog"])),
        lambda inner: (
            st.builds(ours.List, inner, st.sampled_from([-1, -1, 2]))
            | st.builds(ours.LargeList, inner)
            | st.dictionaries(names, inner, min_size=1, max_size=3)
        ),
        max_leaves=3,
    )
    return st.dictionaries(names, nested | arrays(st.sampled_from(dtypes)), min_size=1, max_size=3).map(ours.Features)


def scalars(dtype, tame):
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return st.integers(limits.min, min(limits.max, 2**63 - 1) if tame else limits.max)
    if dtype.startswith("float"):
        return st.floats(width=min(int(dtype[5:]), 32 if tame else 64), allow_nan=False)
    if dtype == "binary":
        return st.binary(max_size=3).map(lambda own: own.rstrip(b"\0") if tame else own)
    return st.booleans() if dtype == "bool" else st.text("aé漢 " if tame else "aé\0", max_size=3)


def values(feature, tame):
    """Tame ones have no nulls or empty lists, where `datasets` has faults."""
    least = int(tame)
    if isinstance(feature, dict):
        own = st.fixed_dictionaries({name: values(member, tame) for name, member in feature.items()})
        own = own.map(lambda found: {name: found[name] for name in feature})
    elif isinstance(feature, ours.ClassLabel):
        own = st.integers(-1, feature.num_classes - 1)
    elif isinstance(feature, ours.Value):
        own = scalars(feature.dtype, tame)
    elif hasattr(feature, "shape"):
        own = scalars(feature.dtype, tame)
        for side in reversed(feature.shape):
            own = st.lists(own, min_size=side or least, max_size=side or 2)
    else:
        length = getattr(feature, "length", -1)
        own = st.lists(values(feature.feature, tame), min_size=max(length, least), max_size=2)
    return own if tame else st.one_of(own, own, own, st.none())


@st.composite
def tables(draw, tame=False, **options):
    """Features, and rows."""
    own = draw(features(**options))
    row = st.tuples(*(values(member, tame) for member in own.values())).map(
        lambda row: dict(zip(own, row, strict=True))
    )
    return own, draw(st.lists(row, min_size=int(tame), max_size=5))


def form(value):
    """Equal for two values only if their types, dtypes, shapes, order of keys and values are."""
    if isinstance(value, dict):
        return [(name, form(member)) for name, member in value.items()]
    if isinstance(value, list):
        return "list", [form(item) for item in value]
    if getattr(value, "dtype", None) == np.dtype(object):
        return "objects", value.shape, [form(item) for item in value.flat]
    if hasattr(value, "dtype"):
        return type(value).__name__, str(value.dtype), tuple(value.shape), repr(value.tolist())
    return repr(value)


def write(path, features, rows, library=ours, **options):
    with library.arrow_writer.ArrowWriter(features=features, path=str(path), **options) as writer:
        for row in rows:
            writer.write(row)
        return writer.finalize()
