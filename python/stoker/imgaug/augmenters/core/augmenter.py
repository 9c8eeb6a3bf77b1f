"""`Augmenter`: describes itself as a native program, and runs a whole call through it at once."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Final, Self

import numpy as np

from stoker import _native
from stoker._support import checks
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import imgaug
from stoker.imgaug.augmentables import _forms
from stoker.imgaug.augmentables._coordinates import shape_of
from stoker.imgaug.augmentables._forms import NAMES, Columns
from stoker.imgaug.augmentables.batches import (
    Batch,
    UnnormalizedBatch,
    WorkingBatch,
    columns_of_batch,
    inputs_of,
)
from stoker.imgaug.augmenters.base import SuspiciousMultiImageShapeWarning, SuspiciousSingleImageShapeWarning
from stoker.imgaug.augmenters.core import batch_streams, host
from stoker.imgaug.augmenters.core.arguments import RowAttributes
from stoker.imgaug.augmenters.core.by_column import ByColumn
from stoker.imgaug.augmenters.core.compiled import Compiled
from stoker.imgaug.augmenters.core.tree import Test, Tree
from stoker.imgaug.basics.deprecation import deprecated, warn_deprecated, warn_user
from stoker.imgaug.basics.types import Array, Images
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.multicore import Pool
from stoker.imgaug.random import streams
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program import watch
from stoker.program.nodes import Description, some_of
from stoker.program.parameters import PythonParameters, encode
from stoker.program.tree import HostUse, Program

DEPRECATED: Final = "deprecated"

_COLUMNS = {name: index for index, name in enumerate(NAMES)} | {"image": 0}
_LONGEST_KEPT = 4096
_ENTRY_POINTS = ("augment_batch_", "_augment_batch_", "_draw_samples")


class Augmenter(Tree, ByColumn):
    """The base of all augmenters. `seed` also covers those of its children that have none.

    To write one, override `_augment_batch_`, or `_augment_images` and its kin.
    """

    #: Whether imgaug has a `_draw_samples` here and stoker none, so that an override would go unheard.
    _HIDES_SAMPLES: ClassVar[bool] = False
    _compiled: Compiled | None = None
    _compiled_builtin: Compiled | None = None

    def __init__(
        self,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        if name is not None and not isinstance(name, str):
            raise ArgumentTypeError(f"name must be text, not {name!r}")
        if not isinstance(random_state, str) and random_state is not None:
            if seed is not None:
                raise ArgumentError("pass seed or random_state, not both")
            seed = random_state
        if not isinstance(deterministic, str):
            warn_user("The argument `deterministic` is deprecated. Use `to_deterministic()` instead.")
        self.name = f"Unnamed{type(self).__name__}" if name is None else name
        self.deterministic = not isinstance(deterministic, str) and bool(deterministic)
        self.random_state = streams.GLOBAL.derive_rng_() if self.deterministic and seed is None else streams.RNG(seed)
        self.activated = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls) and cls.__module__.startswith("stoker."):
            setattr(cls, "__init__", _naming_errors(cls.__init__))  # noqa: B010

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, streams.RNG(value) if name == "random_state" else value)
        if name in ("random_state", "deterministic"):
            self._note_edit(rewrite=False)
        elif name in ("name", "activated", *_ENTRY_POINTS) or type(self)._lower is not Augmenter._lower:
            self._note_edit()

    def augment(self, return_batch: bool = False, hooks: Hooks = None, **kwargs: Any) -> Any:
        """Augments `image` or `images`, and with them `heatmaps`, `segmentation_maps`, `keypoints`, `bounding_boxes`,
        `polygons` and `line_strings`.

        Gives one result for each argument, in the arguments' order and form; or an `UnnormalizedBatch`.
        """
        compiled = self._compile()
        direct = compiled.native and hooks is None and return_batch is False
        try:
            if direct and len(kwargs) == 1 and "image" in kwargs:
                _warn_if_many_channels(image := kwargs["image"])
                return compiled.program.native.run_image(compiled.keys(1), image)
            given = _columns_from(kwargs, return_batch)
            columns = _forms.normalized(given) if direct else given
        except ArgumentError as error:
            raise compiled.titled(error) from None
        if direct:
            results = _forms.restored(compiled.run(compiled.keys(_forms.count_rows(columns)), columns), given)
        else:
            batch = self.augment_batch_(UnnormalizedBatch(*given), hooks=hooks)
            if return_batch:
                return batch
            results = tuple(getattr(batch, f"{name}_aug") for name in NAMES)
        chosen = [results[0][0] if name == "image" else results[_COLUMNS[name]] for name in kwargs]
        return chosen[0] if len(chosen) == 1 else tuple(chosen)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.augment(*args, **kwargs)

    def augment_image(self, image: Array, hooks: Hooks = None) -> Any:
        _warn_if_many_channels(image)
        compiled = self._compile()
        if hooks is None and compiled.native:
            try:
                return compiled.program.native.run_image(compiled.keys(1), image)
            except ArgumentError as error:
                raise compiled.titled(error) from None
        return self.augment_images([image], hooks=hooks)[0]

    def augment_images(self, images: Images, parents: Parents | None = None, hooks: Hooks = None) -> Any:
        _warn_if_one_image(images)
        return self.augment_batch_(UnnormalizedBatch(images), parents=parents, hooks=hooks).images_aug

    def augment_heatmaps(self, heatmaps: Any, parents: Parents | None = None, hooks: Hooks = None) -> Any:
        return self._augment_alone("heatmaps", heatmaps, parents, hooks)

    def augment_segmentation_maps(self, segmaps: Any, parents: Parents | None = None, hooks: Hooks = None) -> Any:
        return self._augment_alone("segmentation_maps", segmaps, parents, hooks)

    def augment_keypoints(self, keypoints_on_images: Any, parents: Parents | None = None, hooks: Hooks = None) -> Any:
        return self._augment_alone("keypoints", keypoints_on_images, parents, hooks)

    def augment_bounding_boxes(
        self, bounding_boxes_on_images: Any, parents: Parents | None = None, hooks: Hooks = None
    ) -> Any:
        return self._augment_alone("bounding_boxes", bounding_boxes_on_images, parents, hooks)

    def augment_polygons(self, polygons_on_images: Any, parents: Parents | None = None, hooks: Hooks = None) -> Any:
        return self._augment_alone("polygons", polygons_on_images, parents, hooks)

    def augment_line_strings(
        self, line_strings_on_images: Any, parents: Parents | None = None, hooks: Hooks = None
    ) -> Any:
        return self._augment_alone("line_strings", line_strings_on_images, parents, hooks)

    def _augment_alone(self, name: str, labels: Any, parents: Parents | None, hooks: Hooks) -> Any:
        return getattr(
            self.augment_batch_(UnnormalizedBatch(**{name: labels}), parents=parents, hooks=hooks), f"{name}_aug"
        )

    def augment_batch_(
        self, batch: Batch | UnnormalizedBatch | WorkingBatch, parents: Parents | None = None, hooks: Hooks = None
    ) -> Any:
        """Fills in `images_aug` and its kin, and returns the same batch."""
        compiled = self._compile()
        if isinstance(batch, WorkingBatch):
            return host.run(self, compiled, compiled.keys(batch._rows()[1]), batch, parents, hooks)
        try:
            columns = columns_of_batch(batch)
        except ArgumentError as error:
            raise compiled.titled(error) from None
        if compiled.native and hooks is None:
            results = compiled.run(compiled.keys(_forms.count_rows(columns)), columns)
        else:
            results = host.run_on_copy(self, columns, parents, hooks)
        if isinstance(batch, Batch):
            images = results[0] if compiled.native and hooks is None else _forms.images_like(results[0], columns[0])
            return batch._fill((images, *results[1:]))
        return batch._fill(_forms.restored(results, inputs_of(batch)))

    @deprecated("augment_batch_")
    def augment_batch(self, batch: Batch | UnnormalizedBatch | WorkingBatch, hooks: Hooks = None) -> Any:
        return self.augment_batch_(batch, hooks=hooks)

    def augment_batches(self, batches: Any, hooks: Hooks = None, background: bool = False) -> Iterator[Any]:
        """Yields an augmented copy of each batch. With `background`, a `Pool` works ahead of the caller."""
        return batch_streams.augment_batches(self, batches, hooks, background)

    def pool(self, processes: int | None = None, maxtasksperchild: int | None = None, seed: Seed = None) -> Pool:
        return Pool(self, processes, maxtasksperchild, seed)

    def draw_grid(self, images: Images, rows: int, cols: int) -> Array:
        """`rows` x `cols` versions of each image; the images get the same draws, and lie beneath one another."""
        rows, cols = checks.whole_number(rows, "rows", 1), checks.whole_number(cols, "cols", 1)
        frozen = self if self.deterministic else self.to_deterministic()
        images = [images] if isinstance(images, np.ndarray) and images.ndim < 4 else images
        versions = [frozen.augment_images([np.atleast_3d(image)] * (rows * cols)) for image in images]
        cells = [cell for row in range(rows) for drawn in versions for cell in drawn[row * cols : (row + 1) * cols]]
        return imgaug.draw_grid([cell.repeat(3, 2) if cell.shape[2] == 1 else cell for cell in cells], cols=cols)

    def show_grid(self, images: Images, rows: int, cols: int) -> None:
        imgaug.imshow(self.draw_grid(images, rows, cols))

    def to_program(self) -> Program:
        """What this augmenter does, as the loaders and `stoker.program.run` take it. Its seeds are no part of that."""
        return self._compile().program

    @staticmethod
    def draw_global_seed() -> int:
        """The next seed from the generator that `ia.seed` sets."""
        return int(streams.GLOBAL.generate_seed_())

    def peek_plan(self, shape: Any) -> dict[str, Any]:
        """The primitives that the next call will apply to its first image, if that is like this image or shape.

        `stoker.reference.run_plan` runs them in NumPy.
        """
        compiled = self._compile()
        dtype = shape.dtype if isinstance(shape, np.ndarray) and shape.ndim > 1 else np.dtype(np.uint8)
        plan: dict[str, Any] = json.loads(
            compiled.program.native.plan(compiled.keys(0), (*shape_of(shape), 1)[:3], dtype)
        )
        return plan

    def remove_augmenters(
        self, func: Test, copy: bool = True, identity_if_topmost: bool = True, noop_if_topmost: bool | None = None
    ) -> Any:
        """Without the augmenters that `func` accepts. If it accepts this one, an `Identity` or None."""
        if noop_if_topmost is not None:
            warn_deprecated("`noop_if_topmost` is deprecated. Use `identity_if_topmost` instead.", stacklevel=3)
            identity_if_topmost = noop_if_topmost
        if func(self, []):
            if not copy:
                raise ArgumentError("an augmenter cannot remove itself in place; pass copy=True")
            return Identity() if identity_if_topmost else None
        result = self.deepcopy() if copy else self
        result.remove_augmenters_(func)
        return result

    def get_parameters(self) -> list[object]:
        return []

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        parts = [f"name={self.name}", f"parameters=[{', '.join(map(str, self.get_parameters()))}]"]
        if children := self._children():
            parts.append(f"children=[{', '.join(map(str, children))}]")
        return f"{type(self).__name__}({', '.join(parts)}, deterministic={self.deterministic})"

    def _augment_batch_(
        self, batch: WorkingBatch, random_state: streams.RNG, parents: Parents, hooks: Hooks
    ) -> WorkingBatch:
        if self._needs_python():
            return self._augment_columns_(batch, random_state, parents, hooks)
        if self._overrides("_draw_samples") and (edits := self._sampled_attributes(batch, random_state)) is not None:
            for row, attributes in enumerate(edits):
                fixed = type(self).__new__(type(self))
                fixed.__dict__.update(self._attributes(), **attributes)
                part = fixed._run_builtin(batch.subselect_rows_by_indices([row]), random_state, parents, hooks)
                batch.invert_subselect_rows_by_indices_([row], part)
            return batch
        return self._run_builtin(batch, random_state, parents, hooks)

    def _run_builtin(
        self, batch: WorkingBatch, random_state: streams.RNG, parents: Parents, hooks: Hooks
    ) -> WorkingBatch:
        compiled = self._compiled_builtin
        if compiled is None or compiled.edits != watch.edits:
            compiled = self.__dict__["_compiled_builtin"] = Compiled(self, False, compiled)
        rows = batch._rows()[1]
        keys = [(0, *streams.RNG(random_state)._take(rows)), *compiled.keys(rows, root=False)]
        return host.run_builtin(self, compiled, keys, batch, parents, hooks)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: streams.RNG) -> RowAttributes:
        """Where imgaug has `_draw_samples`: calls it, and gives for each row the constants that it stands for."""
        if self._HIDES_SAMPLES:
            raise ArgumentTypeError(
                f"{self._title()}: its base class draws natively and cannot call _draw_samples; "
                "pass parameters of your own, or override _augment_batch_"
            )
        return None

    def _checked_result(self, name: str, result: Any) -> Any:
        try:
            if result is None:
                raise ArgumentTypeError(f"the function for {name} must return them, not None")
            result = result if isinstance(result, np.ndarray) else _forms.listed(result, name)
            _forms.check_column(name, result, len(result))
            return _forms.with_channels(result) if name == "images" else result
        except ArgumentError as error:
            raise self._compile().titled(error) from None

    def _lower(self) -> Description | None:
        """This augmenter's node of the program, without its children; None if it is written in Python."""
        return None

    def _needs_python(self) -> bool:
        """Whether it runs through `_augment_images` and its kin; a built-in does if it was given a user's function."""
        return type(self)._lower is Augmenter._lower

    def _host_use(self) -> HostUse:
        """Whether a built-in has a part in Python: `_masks` for a blend, and `_edit_labels` for any other."""
        return "never"

    def _masks(self, batch: WorkingBatch, random_state: streams.RNG) -> list[Array]:
        raise NotImplementedError

    def _edit_labels(self, batch: WorkingBatch) -> WorkingBatch:
        raise NotImplementedError

    def _lend_labels(self, batch: WorkingBatch) -> Callable[[WorkingBatch], None] | None:
        """May give labels another form before Python sees them in a child, and then returns the way back."""
        return None

    def _title(self) -> str:
        kind = type(self).__name__
        return kind if self.name == f"Unnamed{kind}" else f"{kind} {self.name!r}"

    def _overrides(self, method: str) -> bool:
        found = getattr(self, method, None)
        return found is not None and not str(getattr(found, "__module__", "")).startswith("stoker.")

    def _compile(self) -> Compiled:
        """The cached program, made again after any edit."""
        compiled = self._compiled
        if compiled is None or compiled.edits != watch.edits:
            if "activated" not in self.__dict__:
                raise ArgumentTypeError(f"{type(self).__name__}.__init__ must call super().__init__()")
            in_python = self._needs_python() or any(map(self._overrides, _ENTRY_POINTS))
            compiled = self.__dict__["_compiled"] = Compiled(self, in_python, compiled)
        return compiled

    def _to_deterministic(self) -> Self:
        known = self._compile()
        frozen = super()._to_deterministic()
        frozen.__dict__["_compiled"] = Compiled(frozen, known.in_python, known)
        return frozen


#: One augmenter, several that run in their order, or None for none.
Children = Augmenter | Iterable[Augmenter] | None


def _naming_errors(constructor: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(constructor)
    def construct(self: Augmenter, *args: Any, **kwargs: Any) -> None:
        try:
            constructor(self, *args, **kwargs)
        except ArgumentError as error:
            title = f"{type(self).__name__}:"
            raise (error if str(error).startswith(title) else type(error)(f"{title} {error}")) from None
        except ValueError as error:
            raise ArgumentError(f"{type(self).__name__}: cannot use an argument: {error}") from error

    return construct


def _columns_from(arguments: dict[str, Any], return_batch: Any) -> Columns:
    if not isinstance(return_batch, bool | np.bool_):
        raise ArgumentTypeError("pass data by keyword, as in image=... or images=...")
    if not arguments:
        raise ArgumentError(f"nothing to augment; pass image, {', '.join(NAMES)}")
    if "image" in arguments and "images" in arguments:
        raise ArgumentError("pass image or images, not both")
    columns: list[Any] = [None] * len(NAMES)
    for name, value in arguments.items():
        if name not in _COLUMNS:
            raise ArgumentError(f"cannot augment {name}; it takes image, {', '.join(NAMES)}")
        columns[_COLUMNS[name]] = [value] if name == "image" else value
    _warn_if_one_image(columns[0])
    _warn_if_many_channels(arguments.get("image"))
    return tuple(columns)


def _warn_if_one_image(images: Images) -> None:
    if isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] in (1, 3):
        message = (
            f"images of shape {images.shape} count as {len(images)} grey images; if it is one image, pass image=..."
        )
        warn_user(message, SuspiciousMultiImageShapeWarning)


def _warn_if_many_channels(image: object) -> None:
    if isinstance(image, np.ndarray) and image.ndim == 3 and image.shape[2] >= 32 and image.shape[:2] != (1, 1):
        message = (
            f"an image of shape {image.shape} counts as (height, width, channels); if its channels come first, pass "
            "image.transpose(1, 2, 0), and if it is several grey images, pass images=..."
        )
        warn_user(message, SuspiciousSingleImageShapeWarning)


@functools.lru_cache(64)
def _kept_program(text: str) -> _native.Program:
    return _native.Program(text, PythonParameters())


def run_operation(node: Description, image: Array, title: str, seed: Seed = 0) -> Array:
    """One node on one image, for imgaug's helper functions. `title` names the function in errors."""
    text, in_python = encode(Program(title, node).description)
    program = _native.Program(text, in_python) if in_python or len(text) > _LONGEST_KEPT else _kept_program(text)
    try:
        return program.run_image([(0, *streams.RNG(seed)._take(1))], image)
    except ArgumentError as error:
        raise (error if str(error).startswith(title) else type(error)(f"{title}: {error}")) from None


class Identity(Augmenter):
    """Changes nothing."""

    def _lower(self) -> Description:
        return some_of()
