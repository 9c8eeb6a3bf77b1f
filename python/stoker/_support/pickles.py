"""The version in the pickles of objects that store their attributes: augmenters, loaders and sources."""

from typing import Any

from stoker.errors import StateError

_KEY, _VERSION = "_pickle_version", 1


def stamped(attributes: dict[str, Any], version: int = _VERSION) -> dict[str, Any]:
    """A dict, so that a user's subclass can edit what it inherits."""
    return attributes | {_KEY: version}


def checked(state: dict[str, Any], owner: object, newest: int = _VERSION) -> dict[str, Any]:
    """The attributes. A subclass's own `__getstate__` may have left the version out."""
    attributes = dict(state)
    if (version := attributes.pop(_KEY, newest)) not in range(1, newest + 1):
        raise StateError(
            f"this {type(owner).__name__} was pickled in version {version}, and this stoker reads {newest}; "
            "upgrade stoker"
        )
    return attributes
