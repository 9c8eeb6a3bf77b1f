"""The text of `Compiled.explain`."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from stoker._terminal import plain
from stoker.frontends.library import Form
from stoker.program import Program

_KINDS = {"pil": "a PIL image", "array": "an array", "tensor": "a tensor", "image": "a tv_tensors.Image"}
#: The parts of a description that only hold actions, or act on labels alone.
_NO_WORK = {"labels", "drawn_labels", "refuse"}


class Native(Protocol):
    @property
    def steps(self) -> list[Program]: ...


def explanation(names: Sequence[str], parts: Sequence[Native | str], given: Form | str) -> str:
    verdicts: list[str] = []
    for part in parts:
        if isinstance(part, str):
            verdicts.append(f"in Python: {part}")
        else:
            verdicts += _passes(part.steps, is_first=part is parts[0], is_last=part is parts[-1])
    width = max(map(len, names), default=0)
    lines = [f"{name:{width}}  {verdict}" for name, verdict in zip(names, verdicts, strict=True)]
    if isinstance(given, Form):
        lines.insert(0, f"On {_KINDS[given.kind]} of {given.dtype} with {given.channels} channels:")
    return "\n".join(plain(line, keep="") for line in lines)


def _passes(steps: list[Program], is_first: bool, is_last: bool) -> list[str]:
    work = [set(_work(step)) - _NO_WORK for step in steps]
    verdicts, foldable = ["native"] * len(steps), {"crop", "pad", "antialiased"}
    for place, kinds in enumerate(work if is_first else ()):
        # A crop pads only an image that is too small, and decoding takes in just one resize.
        if kinds == {"pad"} or not kinds <= foldable:
            break
        if kinds:
            verdicts[place] = "native, and folded into decoding in a loader"
        foldable -= kinds & {"antialiased"}
    if not is_last:
        return verdicts
    # Erasing is part of the last pass only after a scaling, which is its first part.
    place = len(steps)
    while place and work[place - 1] <= {"erase"}:
        place -= 1
    end = place
    while place and work[place - 1] <= {"rescale"}:
        place -= 1
    for folded in range(place, len(steps)):
        if place < end or not work[folded]:
            verdicts[folded] = "native, and folded into the last pass"
    return verdicts


def _work(program: Program) -> Iterator[str]:
    """The names of its operations and actions."""
    for name, fields in program.description["node"].get("operation", {}).items():
        pending = list(fields["actions"]) if name == "computed" else [{name: {}}]
        while pending:
            ((kind, inner),) = pending.pop().items()
            if kind == "when":
                pending += inner["actions"]
            elif kind in ("geometry", "levels"):
                pending.append(inner if isinstance(inner, dict) else {inner: {}})
            else:
                yield "antialiased" if kind == "resize" and inner and "pillow" in inner["filter"] else kind
    for child in program.children:
        yield from _work(child)
