"""`Augmenter`: describes itself as a native program, and runs a whole call through it at once."""

import copy
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import _inputs, _watch, random
from stoker.imgaug.augmentables import BoundingBoxesOnImage, KeypointsOnImage
from stoker.imgaug.augmentables._on_image import shape_of

DEPRECATED: Any = "deprecated"

_LABEL_KINDS: dict[str, _inputs.Kind] = {
    "keypoints": KeypointsOnImage,
    "bounding_boxes": BoundingBoxesOnImage,
}
# imgaug's ways to write an augmenter in Python. Ignoring one would silently skip the user's code.
_PYTHON_METHODS = ("_augment_batch_", "_augment_images", "_augment_keypoints", "_draw_samples")


class Compiled(NamedTuple):
    edits: int
    program: _native.Program
    #: The augmenters that draw from a source of their own: place, source, and whether it stands still.
    owners: list[tuple[int, random.RNG, bool]]

    def sources(self, samples: int) -> list[tuple[int, int, int, int]]:
        sources = []
        for place, rng, frozen in self.owners:
            seed, position = rng.take(0 if frozen else samples)
            sources.append((place, seed, 0, position))
        return sources


class Augmenter(_watch.Watched):
    """The base of all augmenters. `seed` also covers those of its children that have none."""

    _compiled: Compiled | None = None

    def __init__(
        self,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        if name is not None and not isinstance(name, str):
            raise ArgumentTypeError(f"name must be text, not {name!r}")
        if not isinstance(random_state, str) and random_state is not None:
            if seed is not None:
                raise ArgumentError("pass seed or random_state, not both")
            seed = random_state
        self.name = f"Unnamed{type(self).__name__}" if name is None else name
        self.deterministic = not isinstance(deterministic, str) and bool(deterministic)
        self.random_state = random.RNG(None) if self.deterministic and seed is None else random.resolve(seed)
        self.activated = True

    def augment(self, return_batch: bool = False, hooks: Any = None, **kwargs: Any) -> Any:
        """Augments `image` or `images`, and `keypoints` and `bounding_boxes` along with them.

        Gives one result for each argument, in the arguments' order and form.
        """
        try:
            if return_batch or hooks is not None:
                raise ArgumentError("return_batch and hooks are not supported")
            results = self._augment(kwargs)
        except ArgumentError as error:
            title = self._title()
            raise (error if str(error).startswith(title) else type(error)(f"{title}: {error}")) from None
        return results[0] if len(results) == 1 else tuple(results)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args and not isinstance(args[0], bool):
            raise ArgumentTypeError(f"{self._title()}: pass data by keyword, as in image=... or images=...")
        return self.augment(*args, **kwargs)

    def augment_image(self, image: Any, hooks: Any = None) -> Any:
        return self.augment(image=image, hooks=hooks)

    def augment_images(self, images: Any, parents: Any = None, hooks: Any = None) -> Any:
        return self.augment(images=images, hooks=hooks)

    def augment_keypoints(self, keypoints_on_images: Any, parents: Any = None, hooks: Any = None) -> Any:
        return self.augment(keypoints=keypoints_on_images, hooks=hooks)

    def augment_bounding_boxes(self, bounding_boxes_on_images: Any, parents: Any = None, hooks: Any = None) -> Any:
        return self.augment(bounding_boxes=bounding_boxes_on_images, hooks=hooks)

    def peek_plan(self, shape: Any) -> dict[str, Any]:
        """The primitives that the next call will apply to its first image, if that has this shape.

        `stoker.reference.run_plan` runs them in NumPy.
        """
        compiled = self._compile()
        height, width, channels = (*shape_of(shape), 1)[:3]
        plan: dict[str, Any] = json.loads(compiled.program.plan(compiled.sources(0), height, width, channels))
        return plan

    def to_deterministic(self, n: int | None = None) -> Any:
        """A copy that draws anew once, and then the same on every call; or a list of `n` such copies."""
        if n is not None:
            return [self.to_deterministic() for _ in range(n)]
        program = self._compile().program
        frozen = self._frozen(self.random_state)
        frozen._compile(program)
        return frozen

    def seed_(self, entropy: Any = None, deterministic_too: bool = False) -> None:
        """Gives this augmenter and all below it new sources, derived from `entropy`."""
        source = random.resolve(entropy)
        for augmenter in self._walk():
            if deterministic_too or not augmenter.deterministic:
                augmenter.random_state = source.derive_rng_()

    def get_parameters(self) -> list[Any]:
        return []

    def get_children_lists(self) -> list[Any]:
        return []

    def copy(self) -> Self:
        return copy.copy(self)

    def deepcopy(self) -> Self:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        parts = [f"name={self.name}", f"parameters={self.get_parameters()}"]
        if children := self._children():
            parts.append(f"children={list(children)}")
        return f"{type(self).__name__}({', '.join(parts)}, deterministic={self.deterministic})"

    def _lower(self) -> dict[str, Any]:
        """This augmenter's node of the program, without its children."""
        raise ArgumentTypeError(f"{type(self).__name__}: augmenters written in Python are not supported")

    def _children(self) -> Sequence["Augmenter"]:
        return ()

    def _adopt(self, children: list["Augmenter"]) -> None:
        """Replaces what `_children` gives."""

    def _title(self) -> str:
        kind = type(self).__name__
        return kind if self.name == f"Unnamed{kind}" else f"{kind} {self.name!r}"

    def _walk(self) -> Iterator["Augmenter"]:
        """This augmenter and all below it, in the order of their places."""
        yield self
        for child in self._children():
            if not isinstance(child, Augmenter):
                raise ArgumentTypeError(f"{self._title()} holds {child!r}, which is not an augmenter")
            yield from child._walk()

    def _describe(self, places: Iterator[int]) -> dict[str, Any]:
        in_python = any(hasattr(self, method) for method in _PYTHON_METHODS)
        return {
            "name": self._title(),
            "place": next(places),
            "activated": bool(self.activated),
            "node": Augmenter._lower(self) if in_python else self._lower(),
            "children": [child._describe(places) for child in self._children()],
        }

    def _compile(self, program: _native.Program | None = None) -> Compiled:
        """The cached program, made again after any edit. A copy may bring its original's `program`."""
        compiled, edits = self._compiled, _watch.edits
        if compiled is None or compiled.edits != edits:
            nodes, owners = list(self._walk()), []
            for place, node in enumerate(nodes):
                node._watch()
                if place == 0 or node.deterministic or node.random_state is not random.get_global_rng():
                    owners.append((place, random.resolve(node.random_state), node.deterministic))
            program = program or _native.Program(json.dumps(self._describe(iter(range(len(nodes))))))
            compiled = self.__dict__["_compiled"] = Compiled(edits, program, owners)
        return compiled

    def _frozen(self, inherited: random.RNG) -> Self:
        source = inherited if self.random_state is random.get_global_rng() else self.random_state
        frozen = type(self).__new__(type(self))
        frozen.__setstate__(self.__getstate__())
        frozen.__dict__.update(random_state=source.derive_rng_(), deterministic=True)
        frozen._adopt([child._frozen(source) for child in self._children()])
        return frozen

    def _augment(self, data: dict[str, Any]) -> list[Any]:
        single = "image" in data
        if single and "images" in data:
            raise ArgumentError("pass image or images, not both")
        if not data:
            raise ArgumentError("nothing to augment; pass image, images, keypoints or bounding_boxes")
        given = data.get("images")
        images = [_inputs.flatten_image(data["image"])] if single else None
        if given is not None:
            images = _inputs.flatten_images(given)
        labels = {}
        for name, value in data.items():
            if name in _LABEL_KINDS and value is not None:
                labels[name] = _inputs.Labels(name, _LABEL_KINDS[name], value, images, single)
            elif name not in ("image", "images") and value is not None:
                raise ArgumentError(f"cannot augment {name}; it takes image, images, keypoints and bounding_boxes")

        images = images or []
        rows = [row for column in labels.values() for row in column.rows]
        samples = max([len(images), *(len(column.rows) for column in labels.values())])
        compiled = self._compile()
        pixels, coordinates = compiled.program.run(compiled.sources(samples), images, rows)

        moved = iter(coordinates)
        results = {name: column.restore(moved) for name, column in labels.items()}
        if single:
            results["image"] = _inputs.restore_image(images[0], pixels[0])
        elif given is not None:
            results["images"] = _inputs.restore_images(given, images, pixels)
        return [results.get(name) for name in data]


def operation(name: str, **fields: Any) -> dict[str, Any]:
    """The node of an augmenter that adds steps to a plan."""
    return {"operation": {name: fields}}
