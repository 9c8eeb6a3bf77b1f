"""A source as a pickle: its public attributes as they are, and the private ones as named fields."""

from typing import Any

from stoker._support import pickles
from stoker.detection.easycv import _samples

_VERSION = 2
#: The attribute of each field. A source has some of these.
_ATTRIBUTES = {
    "samples": "_samples",
    "cached_images": "_pixels",
    "list_file": "_origin",
    "list_lines": "_lines",
    "annotation_file": "_path",
    "file_fingerprint": "_fingerprint",
    "class_names": "_names",
    "image_sizes": "_sizes",
    "position_of_id": "_position_of",
    "positions": "_positions",
}


def state_of(source: object, leave_out: tuple[str, ...] = ()) -> dict[str, object]:
    state = {name: value for name, value in vars(source).items() if name not in leave_out}
    fields = {field: state.pop(name) for field, name in _ATTRIBUTES.items() if name in state}
    if "samples" in fields:
        fields["samples"] = _samples.to_fields(fields["samples"])
    return pickles.stamped(state | {"_pickled_fields": fields}, _VERSION)


def restore(source: object, state: dict[str, Any]) -> None:
    """Version 1 holds the attributes themselves, as may the state that a subclass makes."""
    attributes = pickles.checked(state, source, _VERSION)
    for field, value in attributes.pop("_pickled_fields", {}).items():
        attributes[_ATTRIBUTES[field]] = _samples.from_fields(value) if field == "samples" else value
    vars(source).update(attributes)
