"""An augmenter and its children as a program, with the generators that it draws from."""

from typing import TYPE_CHECKING, Any

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables._forms import NAMES, Columns
from stoker.imgaug.augmentables.polys import recover_psois_
from stoker.imgaug.random import streams
from stoker.program import watch
from stoker.program.nodes import PYTHON_STEP, some_of
from stoker.program.tree import Keys, Program

if TYPE_CHECKING:
    from stoker.imgaug.augmenters.core.augmenter import Augmenter

#: What imgaug does wherever it takes no argument.
CONVENTIONS = {
    "map_fill": 0,
    "map_border": "constant",
    "heatmap_interpolation": "cubic",
    "clips_heatmaps": True,
    # These two are the wrong way round by OpenCV's advice.
    "enlarging_filter": "area",
    "shrinking_filter": "linear",
    "heatmap_filter": "cubic",
}
_LEFT_OUT = Program("nothing", some_of(), activated=False)
_POLYGONS = NAMES.index("polygons")


Child = tuple["Augmenter", "Compiled"]


class Compiled(watch.Uncopied):
    """It holds until the next edit. An augmenter that is `in_python` counts as a leaf, whatever it holds."""

    def __init__(self, augmenter: "Augmenter", in_python: bool, known: "Compiled | None") -> None:
        self.edits, self._rewrites = watch.edits, watch.rewrites
        augmenter._watch()
        self.in_python, self.title = in_python, augmenter._title()
        #: None stands for a branch that is left out.
        self.children: list[Child | None] = []
        #: For each node that has a generator to itself: its id, the generator, and whether that stands still.
        self.owners = [(0, augmenter.random_state, bool(augmenter.deterministic))]
        self.recoverer: Any = None if in_python else getattr(augmenter, "polygon_recoverer", None)
        self._nodes = 1
        for child in () if in_python else augmenter._children():
            self._add(child)

        programs = [_LEFT_OUT if child is None else child[1].program for child in self.children]
        # Deterministic copies and augmenters that were only reseeded share their program.
        unchanged = known is not None and known._rewrites == watch.rewrites and known.program.children == programs
        self.program: Program = known.program if known and unchanged else self._lower(augmenter, programs)
        #: Whether one native call does it all.
        self.native = not self.program.uses_host

    def _lower(self, augmenter: "Augmenter", children: list[Program]) -> Program:
        try:
            node = PYTHON_STEP if self.in_python else augmenter._lower() or some_of()
            host_use = "required" if self.in_python else augmenter._host_use()
        except ArgumentError as error:
            raise self.titled(error) from None
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise ArgumentTypeError(f"{self.title}: an argument or attribute is of the wrong kind: {error}") from error
        activated = bool(augmenter.activated)
        return Program(self.title, node, children, activated=activated, conventions=CONVENTIONS, host_use=host_use)

    def _add(self, child: "Augmenter | None") -> None:
        if child is None:
            self.children.append(None)
            self._nodes += 1
            return
        if not hasattr(child, "_compile"):
            raise ArgumentTypeError(f"{self.title} holds {child!r}, which is not one of stoker's augmenters")
        compiled = child._compile()
        self.children.append((child, compiled))
        self.recoverer = self.recoverer or compiled.recoverer
        # A child that is written in Python takes from its generator when it is called.
        for offset, rng, frozen in () if compiled.in_python else compiled.owners:
            if frozen or not self._covers(rng):
                self.owners.append((self._nodes + offset, rng, frozen))
        self._nodes += compiled._nodes

    def _covers(self, rng: streams.RNG) -> bool:
        """Whether a child with `rng` draws from its parent's generator. A copy of the global one yields to a seed."""
        _, parents, is_frozen = self.owners[0]
        is_seeded = is_frozen or not isinstance(parents, streams.Unseeded)
        return isinstance(rng, streams.Unseeded) and (is_seeded or rng is parents or rng is streams.GLOBAL)

    def keys(self, rows: int, root: bool = True) -> Keys:
        """Uses up the draws for a call of this many rows."""
        owners = self.owners
        if streams.scope.overriding:
            owners = [owners[0] if owners[0][2] else (0, streams.GLOBAL, False), *(one for one in owners[1:] if one[2])]
        keys = []
        for node, rng, frozen in owners if root else owners[1:]:
            seed, position = rng._take(0 if frozen else rows)
            keys.append((node, seed, position))
        return keys

    def run(self, keys: Keys, columns: Columns) -> Columns:
        try:
            results = _native.run_imgaug(self.program.native, keys, columns)
        except ArgumentError as error:
            raise self.titled(error) from None
        return results if self.recoverer is None else self.recovered(results, columns)

    def recovered(self, results: Columns, given: Columns) -> Columns:
        if results[_POLYGONS]:
            recover_psois_(results[_POLYGONS], list(given[_POLYGONS]), self.recoverer, streams.at(0, 0))
        return results

    def titled(self, error: BaseException) -> BaseException:
        """`error`, saying which augmenter it is about."""
        if not isinstance(error, ArgumentError) or str(error).startswith(f"{self.title}:"):
            return error
        return type(error)(f"{self.title}: {error}")
