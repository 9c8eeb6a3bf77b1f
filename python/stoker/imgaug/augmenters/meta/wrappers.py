"""The base of augmenters that work around their children, and `WithChannels`."""

from collections.abc import Iterable, Sequence
from typing import Any

from stoker._support import checks
from stoker.errors import ArgumentError
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, Children
from stoker.imgaug.augmenters.meta.lists import handle_children_list
from stoker.imgaug.basics.predicates import is_single_integer
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, around

__all__ = ["WithChannels"]


class Wrapper(Augmenter):
    children: Any

    def get_children_lists(self) -> list[Any]:
        return [self.children]

    def _hold(self, children: Children) -> None:
        self.children = handle_children_list(children, self.name, "then")

    def _children(self) -> Sequence[Any]:
        return [self.children]

    def _adopt(self, children: list[Any]) -> None:
        (self.children,) = children


class WithChannels(Wrapper):
    """Applies `children` to some channels. Labels move with them if those are at least half of all."""

    def __init__(
        self,
        channels: int | Sequence[int] | str | None = None,
        children: Children = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.channels = [channels] if is_single_integer(channels) else channels
        self._hold(children)
        self._lower()

    def get_parameters(self) -> list[object]:
        return [self.channels]

    def _lower(self) -> Description:
        return around("channels", channels=channel_list(self.channels))


def channel_list(channels: Any) -> list[int] | None:
    if channels is not None and not isinstance(channels, Iterable):
        raise ArgumentError(f"channels must be a list of whole numbers or None, not {channels!r}")
    return None if channels is None else [checks.whole_number(one, "a channel", -(2**31)) for one in channels]
