"""Features to and from two kinds of JSON: the layout that the core takes, and the description that files hold."""

import difflib
import json
from typing import Any

from stoker.datasets._schema._coded import Json
from stoker.datasets._schema._types import (
    ARRAYS,
    LISTS,
    MEDIA,
    ArrayND,
    ClassLabel,
    Coded,
    Feature,
    LargeList,
    List,
    Sequence,
    Undecoded,
    Value,
    media_storage,
)
from stoker.errors import ArgumentError

Layout = dict[str, Any]

_KINDS = {
    kind.lower(): kind
    for kind in ("Value", "ClassLabel", "List", "LargeList", "Sequence", *ARRAYS, *MEDIA, *Coded.kinds)
}


def layout(feature: Feature, name: str = "", *, inferred: bool = False, checked: bool = True) -> Layout:
    """Without `checked`, a writer takes whatever the buffers can hold."""
    node: Layout
    if isinstance(feature, Value):
        node = {"dtype": feature.dtype, "inferred": inferred}
    elif isinstance(feature, ArrayND):
        node = {"name": "item", "dtype": feature.dtype}
        for side in reversed(feature.shape):
            rules = {"side": side, "required": True} if checked else {}
            node = {"name": "item", "dtype": "list", "children": [node], **rules}
        extension = f"datasets.features.features.Array{feature.ndim}DExtensionType"
        node |= {"required": False, "extension": [extension, json.dumps([feature.shape, feature.dtype])]}
    elif isinstance(feature, LISTS):
        length = getattr(feature, "length", None)
        dtype = "large_list" if length is None else "list" if length == -1 else f"fixed_size_list[{length}]"
        node = {"dtype": dtype, "children": [layout(feature.feature, "item", inferred=inferred, checked=checked)]}
    elif isinstance(feature, ClassLabel):
        node = {"dtype": "int64", "labels": list(map(str, feature.names)) if checked else None}
    elif isinstance(feature, Coded):
        if feature.storage is None:
            raise ArgumentError(f"the feature {feature.described()['_type']} can be read from a file, but not made")
        node = layout(feature.storage) | {"extension": feature.extension}
    else:
        members = [layout(member, key, inferred=inferred, checked=checked) for key, member in feature.items()]
        node = {"dtype": "struct", "children": members}
    node["name"] = name
    return node


def describe(feature: Feature) -> Any:
    """In the spellings that every version of `datasets` reads, where there is one."""
    description: dict[str, Any]
    if isinstance(feature, dict):
        return {name: describe(member) for name, member in feature.items()}
    if isinstance(feature, Coded):
        return feature.described()
    if isinstance(feature, Value):
        description = {"dtype": feature.dtype}
    elif isinstance(feature, ClassLabel):
        description = {"names": [name if type(name) is int else str(name) for name in feature.names]}
    elif isinstance(feature, ArrayND):
        description = {"shape": list(feature.shape), "dtype": feature.dtype}
    else:
        description = {"feature": describe(feature.feature)}
    if isinstance(feature, List):
        of_dicts = isinstance(feature.feature, dict)
        if of_dicts and feature.length == -1 and feature.id is None:
            return [description["feature"]]
        description |= {} if feature.length == -1 else {"length": feature.length}
        kind = "List" if of_dicts else "Sequence"
    else:
        kind = type(feature).__name__
    return description | ({} if feature.id is None else {"id": feature.id}) | {"_type": kind}


def _is_dict(description: Any) -> bool:
    return isinstance(description, dict) and not isinstance(description.get("_type"), str)


def described(description: Any) -> Feature:
    """Raises KeyError, TypeError or ValueError if it is malformed."""
    if isinstance(description, list):
        (item,) = description
        return List(described(item))
    if _is_dict(description):
        return {name: described(member) for name, member in description.items()}
    kind, id = description["_type"], description.get("id")
    if kind == "Value":
        return Value(description["dtype"].removesuffix("_view"), id)
    if kind == "ClassLabel":
        return ClassLabel(description.get("num_classes"), description.get("names"), id=id)
    if kind in ARRAYS:
        return ARRAYS[kind](description["shape"], description["dtype"], id)
    if kind == "LargeList":
        return LargeList(described(description["feature"]), id)
    if kind in ("List", "Sequence"):
        make = Sequence if kind == "Sequence" and _is_dict(description["feature"]) else List
        return make(described(description["feature"]), description.get("length", -1), id)
    if kind in Coded.kinds:
        return Coded.kinds[kind].of(description)
    # Later versions and `register_feature` add kinds, so only a near miss is taken for a mistake.
    if kind not in MEDIA and (near := difflib.get_close_matches(kind.lower(), _KINDS, 1, 0.75)):
        raise ValueError(f"there is no feature {kind}; did you mean {_KINDS[near[0]]}?")
    return Undecoded(description, media_storage() if kind in MEDIA else None)


def stored_as(stored: Layout, claimed: Feature = None) -> Feature:
    """The feature of what a file holds, keeping all of `claimed` that is true of it."""
    dtype, children = stored["dtype"], stored.get("children", ())
    if isinstance(claimed, Coded):
        if not isinstance(claimed, Undecoded) and same_buffers(layout(claimed), stored):
            return claimed
        return Undecoded(claimed.described(), stored_as(stored | {"extension": None}), stored.get("extension"))
    if not isinstance(claimed, ArrayND) and (extension := stored.get("extension")):
        if extension[0] == Json.extension[0] and dtype == "string" and claimed is None:
            return Json()
        kind = extension[0].removeprefix("datasets.features.features.").removesuffix("ExtensionType")
        claimed = ARRAYS[kind](*json.loads(extension[1])) if kind in ARRAYS else claimed
    if isinstance(claimed, ArrayND | ClassLabel | Value) and same_buffers(layout(claimed, checked=False), stored):
        return claimed
    if dtype == "struct":
        members = claimed if isinstance(claimed, dict) else {}
        return {child["name"]: stored_as(child, members.get(child["name"])) for child in children}
    if not children:
        return Value(dtype)
    item, id = stored_as(children[0], getattr(claimed, "feature", None)), getattr(claimed, "id", None)
    if dtype == "large_list":
        return LargeList(item, id)
    return List(item, -1 if dtype == "list" else int(dtype.removeprefix("fixed_size_list[")[:-1]), id)


def same_buffers(one: Layout, other: Layout) -> bool:
    ones, others = one.get("children", ()), other.get("children", ())
    if one["dtype"] != other["dtype"] or len(ones) != len(others):
        return False
    by_name = one["dtype"] == "struct"
    return all(
        (not by_name or a["name"] == b["name"]) and same_buffers(a, b) for a, b in zip(ones, others, strict=True)
    )


def schema_metadata(features: Feature, fingerprint: str | None = None) -> str:
    return json.dumps(
        {"info": {"features": describe(features)}} | ({"fingerprint": fingerprint} if fingerprint else {})
    )
