"""An augmenter and its children as a native program, with the sources that it draws from."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables._forms import NAMES, Columns
from stoker.imgaug.augmentables.polys import recover_psois_
from stoker.imgaug.parameters.base import Description, Foreign, encode
from stoker.imgaug.random import streams
from stoker.program import watch

if TYPE_CHECKING:
    from stoker.imgaug.augmenters.core.augmenter import Augmenter

#: Place, seed and position of each augmenter that has a source of its own. The first is the root's.
Sources = list[tuple[int, int, int]]

NOTHING: Description = {"some_of": {"count": None, "random_order": False}}
_POLYGONS = NAMES.index("polygons")


class Code:
    """What an augmenter does, apart from where its randomness comes from. Deterministic copies share it."""

    def __init__(self, title: str, activated: bool, node: Description | str, children: list["Code"]) -> None:
        self.rewrites = watch.rewrites
        self.children = children
        descriptions = [child.description for child in children]
        self.description: Description = {"name": title, "activated": activated, "node": node, "children": descriptions}

    @cached_property
    def encoded(self) -> tuple[str, Foreign]:
        return encode(self.description)

    @cached_property
    def program(self) -> _native.Program:
        try:
            return _native.Program(*self.encoded)
        except ArgumentError as error:
            if "recursion limit" not in str(error):
                raise
            raise ArgumentError("augmenters or parameters are nested too deeply; put them in a flat list") from None


class Compiled(watch.Uncopied):
    """Good until the next edit. An augmenter that is `in_python` counts as a leaf, whatever it holds."""

    def __init__(self, augmenter: "Augmenter", in_python: bool, known: "Compiled | None") -> None:
        self.edits = watch.edits
        augmenter._watch()
        self.in_python, self.title = in_python, augmenter._title()
        #: Each child with its place and its compiled form; None for a branch that is left out.
        self.children: list[tuple[Augmenter, int, Compiled] | None] = []
        #: Place, source, and whether it stands still.
        self.owners = [(0, augmenter.random_state, bool(augmenter.deterministic))]
        #: Whether one native call does it all.
        self.native = not in_python and augmenter._runs_natively()
        #: Whether the loader, which has only boxes, needs no Python.
        self.loadable: bool = not in_python and augmenter._runs_in_loader()
        self.recoverer: Any = None if in_python else getattr(augmenter, "polygon_recoverer", None)
        self.size = 1
        for child in () if in_python else augmenter._children():
            self._add(child)

        codes = [_EMPTY if entry is None else entry[2].code for entry in self.children]
        self.code: Code
        if known and known.code.rewrites == watch.rewrites and known.code.children == codes:
            self.code = known.code
            return
        try:
            node = "foreign" if in_python else augmenter._lower() or NOTHING
        except ArgumentError as error:
            raise self.titled(error) from None
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise ArgumentTypeError(f"{self.title}: an argument or attribute is of the wrong kind: {error}") from error
        self.code = Code(self.title, bool(augmenter.activated), node, codes)

    def _add(self, child: Any) -> None:
        place = self.size
        if child is None:
            self.children.append(None)
            self.size += 1
            return
        if not hasattr(child, "_compile"):
            raise ArgumentTypeError(f"{self.title} holds {child!r}, which is not one of stoker's augmenters")
        compiled = child._compile()
        self.children.append((child, place, compiled))
        self.size += compiled.size
        self.native &= compiled.native
        self.loadable &= compiled.loadable
        self.recoverer = self.recoverer or compiled.recoverer
        # One that is written in Python takes from its own source when it is called.
        for offset, rng, frozen in () if compiled.in_python else compiled.owners:
            if frozen or not self._covers(rng):
                self.owners.append((place + offset, rng, frozen))

    def _covers(self, rng: streams.RNG) -> bool:
        """Whether a child with this source draws from its parent's. A copy of the global one yields only to a seed."""
        _, own, is_frozen = self.owners[0]
        is_seeded = is_frozen or not isinstance(own, streams.Unseeded)
        return isinstance(rng, streams.Unseeded) and (is_seeded or rng is own or rng is streams.GLOBAL)

    def sources(self, rows: int, root: bool = True) -> Sources:
        """Uses up the draws for a call of this many rows."""
        owners = self.owners
        if streams.scope.overriding:
            owners = [owners[0] if owners[0][2] else (0, streams.GLOBAL, False), *(one for one in owners[1:] if one[2])]
        sources = []
        for place, rng, frozen in owners if root else owners[1:]:
            seed, position = rng._take(0 if frozen else rows)
            sources.append((place, seed, position))
        return sources

    def run(self, sources: Sources, columns: Columns, rows: Any = None) -> Columns:
        try:
            results = self.code.program.run(sources, columns, rows)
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


_EMPTY = Code("nothing", False, NOTHING, [])
