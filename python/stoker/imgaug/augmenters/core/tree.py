"""The methods of `Augmenter` that walk its children: searching, removing, and sources of randomness."""

import copy
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from stoker._support import checks
from stoker.errors import ArgumentError
from stoker.imgaug.basics.deprecation import deprecated, warn
from stoker.imgaug.random import streams
from stoker.imgaug.random.streams import Seed
from stoker.program import watch

#: Gets an augmenter and its parents.
Test = Callable[[Any, list[Any]], Any]


class Tree(watch.Watched):
    name: str
    deterministic: bool
    random_state: streams.RNG

    def get_children_lists(self) -> list[Any]:
        return []

    def _children(self) -> Sequence[Any]:
        """The children of this augmenter's node of the program; None for a branch that is left out."""
        return ()

    def _adopt(self, children: list[Any]) -> None:
        """Replaces what `_children` gives."""

    def _listed_children(self) -> list[Any]:
        return [child for children in self.get_children_lists() for child in children]

    def copy(self) -> Self:
        return copy.copy(self)

    def deepcopy(self) -> Self:
        return copy.deepcopy(self)

    def _copy_on_global(self) -> Self:
        """A deep copy that goes on drawing from the global source itself, so that two of them do not draw alike."""
        return copy.deepcopy(self, {id(streams.GLOBAL): streams.GLOBAL})

    def get_all_children(self, flat: bool = False) -> list[Any]:
        """Each child, followed by its own: in a list of their own unless `flat`."""
        found = []
        for child in self._listed_children():
            below = child.get_all_children(flat=flat)
            found += [child, *below] if flat or not below else [child, below]
        return found

    def find_augmenters(self, func: Test, parents: list[Any] | None = None, flat: bool = True) -> list[Any]:
        """This augmenter and those below it, as far as `func` accepts them."""
        parents = parents or []
        found: list[Any] = [self] if func(self, parents) else []
        for child in self._listed_children():
            below = child.find_augmenters(func, parents=[*parents, self], flat=flat)
            found += below if flat or not below else [below]
        return found

    def find_augmenters_by_name(self, name: str, regex: bool = False, flat: bool = True) -> list[Any]:
        return self.find_augmenters_by_names([name], regex, flat)

    def find_augmenters_by_names(self, names: Iterable[str], regex: bool = False, flat: bool = True) -> list[Any]:
        wanted = [names] if isinstance(names, str) else list(names)
        matches: Callable[[str, str], Any] = re.match if regex else str.__eq__
        return self.find_augmenters(lambda found, _: any(matches(name, found.name) for name in wanted), flat=flat)

    def remove_augmenters_(self, func: Test, parents: list[Any] | None = None) -> None:
        lineage = [*(parents or []), self]
        for children in self.get_children_lists():
            children[:] = [child for child in children if not func(child, lineage)]
            for child in children:
                child.remove_augmenters_(func, lineage)

    @deprecated("remove_augmenters_")
    def remove_augmenters_inplace(self, func: Test, parents: list[Any] | None = None) -> None:
        self.remove_augmenters_(func, parents)

    def to_deterministic(self, n: int | None = None) -> Any:
        """A copy that draws anew once, and then the same on every call; or a list of `n` such copies."""
        if n is None:
            return self._to_deterministic()
        return [self._to_deterministic() for _ in range(checks.whole_number(n, "n", 1))]

    def _to_deterministic(self) -> Self:
        generator = self.random_state
        frozen = type(self).__new__(type(self))
        frozen.__dict__.update(self._attributes(), random_state=generator.derive_rng_(), deterministic=True)
        if children := self._children():
            with streams.covering(generator):
                frozen._adopt([None if child is None else child.to_deterministic() for child in children])
        return frozen

    def seed_(self, entropy: Seed = None, deterministic_too: bool = False) -> None:
        """Gives this augmenter and all below it new sources, derived from `entropy`."""
        source = streams.RNG(entropy)
        generator = source.derive_rng_() if isinstance(source, streams.Unseeded) else source.copy()
        if deterministic_too or not self.deterministic:
            self.random_state = generator
        # Apart from `generator`, whose positions also stand for seeds.
        seeds = streams.derived(*generator.copy().derive_rng_()._take(0))
        for child in self._listed_children():
            child.seed_(seeds.derive_rng_(), deterministic_too)

    @deprecated("seed_")
    def reseed(self, random_state: Seed = None, deterministic_too: bool = False) -> None:
        self.seed_(random_state, deterministic_too)

    def localize_random_state(self, recursive: bool = True) -> Self:
        return self._copy_on_global().localize_random_state_(recursive)

    def localize_random_state_(self, recursive: bool = True) -> Self:
        """Gives each augmenter that draws from the global source one of its own."""
        if isinstance(self.random_state, streams.Unseeded):
            self.random_state = self.random_state.derive_rng_()
        with streams.covering(self.random_state.copy().derive_rng_().derive_rng_()):
            for child in self._listed_children() if recursive else ():
                child.localize_random_state_()
        return self

    def copy_random_state(
        self,
        source: "Tree",
        recursive: bool = True,
        matching: str = "position",
        matching_tolerant: bool = True,
        copy_determinism: bool = False,
    ) -> Self:
        return self.deepcopy().copy_random_state_(source, recursive, matching, matching_tolerant, copy_determinism)

    def copy_random_state_(
        self,
        source: "Tree",
        recursive: bool = True,
        matching: str = "position",
        matching_tolerant: bool = True,
        copy_determinism: bool = False,
    ) -> Self:
        """Makes each augmenter draw as its match in `source` does. `matching` is "position" or "name"."""
        if matching not in ("position", "name"):
            raise ArgumentError(f'matching must be "position" or "name", not {matching!r}')

        def keyed(root: Tree) -> dict[Any, Any]:
            members = [root, *(root.get_all_children(flat=True) if recursive else ())]
            found = {member.name if matching == "name" else place: member for place, member in enumerate(members)}
            if len(found) < len(members):
                warn("several augmenters have the same name; only the last of them is matched", stacklevel=4)
            return found

        theirs, ours = keyed(source), keyed(self)
        unmatched = ours.keys() - theirs.keys() if matching == "name" else ours.keys() ^ theirs.keys()
        if unmatched and not matching_tolerant:
            raise ArgumentError(f"there is no match by {matching} for {sorted(unmatched)}")
        pairs = [(ours[key], theirs[key]) for key in ours if key in theirs]
        for _, match in pairs:
            if match.random_state is streams.GLOBAL:
                raise ArgumentError(
                    f"{match.name} draws from the global source; call localize_random_state_() on it first"
                )
        for member, match in pairs:
            member.random_state = match.random_state.copy()
            if copy_determinism:
                member.deterministic = match.deterministic
        return self
