"""How images of any size come to fill a batch."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, cast, get_args

from stoker._support import checks
from stoker.errors import ArgumentError
from stoker.loader.epoch import Batch
from stoker.loader.images import ImageLoader
from stoker.loader.pipelines import Labelling, Pipeline, Transform

Fit = Literal["letterbox", "top-left", "stretch", "pad"]
#: (height, width), or one number for both.
Size = tuple[int, int] | int


class FitSettings(NamedTuple):
    fit: str = "letterbox"
    size_multiple: int = 1


class Layout(NamedTuple):
    """The fit as the native task takes it."""

    fit: str
    size_multiple: int
    #: Each step takes one of them. There is none if the images keep their size.
    sizes: list[tuple[int, int]]


class Steps(NamedTuple):
    """What the user has given, as the native task takes it."""

    pipeline: Pipeline | None
    #: Whether it is a `transform`, which no fit and no normalisation follow.
    is_whole: bool


class FittedLoader(ImageLoader[Batch]):
    """A loader of whole images."""

    _FIXED = (*ImageLoader._FIXED, *FitSettings._fields)
    _UNRESERVED: ClassVar[tuple[str, ...]] = (*ImageLoader._UNRESERVED, "train", *FitSettings._fields)
    _FITS: ClassVar[tuple[str, ...]] = get_args(Fit)

    size: tuple[int, int] | list[tuple[int, int]] | None
    #: Plain values, for pickles. One of version 3 has none, and so the defaults.
    _fit_fields: Mapping[str, Any] = {}

    @property
    def _fit_settings(self) -> FitSettings:
        return FitSettings(**self._fit_fields)

    def _keep_fit(
        self, fit: str, size: Size | Sequence[Size] | None, size_multiple: int, transform: Transform | None
    ) -> None:
        if type(transform) in (list, tuple):
            raise ArgumentError(
                "a list of views is for ClassificationLoader; put the steps of one transform in a Compose"
            )
        self._keep_transform(transform, size=size is not None, fit=fit not in ("letterbox", "pad"), fill=any(self.fill))
        fit = fit if transform is None else "pad"
        if fit not in self._FITS:
            raise ArgumentError(f"fit must be one of {', '.join(self._FITS)}, not {fit!r}")
        keeps_size = fit in ("pad", "apart")
        if keeps_size and size is not None:
            raise ArgumentError("fit='pad' keeps the size that the steps give; leave size out, and resize in augment")
        if not keeps_size and size is None:
            raise ArgumentError("give the output's size, or pass fit='pad' for images that keep their own")
        if checks.whole_number(size_multiple, "size_multiple", 1, 4096) != 1 and fit != "pad":
            raise ArgumentError(f"size_multiple is for fit='pad', and would do nothing with {fit!r}")
        if any(self.fill) and fit in ("top-left", "pad"):
            raise ArgumentError(f"fit={fit!r} pads with 0 after normalising; leave fill out")
        self._keep(size=None if size is None else _one_or_several(size))
        self._fit_fields = FitSettings(fit, int(size_multiple))._asdict()

    @cached_property
    def fit(self) -> str:
        return self._fit_settings.fit

    @cached_property
    def size_multiple(self) -> int:
        return self._fit_settings.size_multiple

    def _layout(self) -> Layout:
        return Layout(*self._fit_settings, [self.size] if isinstance(self.size, tuple) else self.size or [])

    def _steps(self, labelling: Labelling) -> Steps:
        transforms = self._transforms(labelling)
        return Steps(transforms[0] if transforms else self._augmentation(labelling), bool(transforms))

    def _knows_size_ahead(self) -> bool:
        return self.size is not None


def _one_or_several(size: Size | Sequence[Size]) -> tuple[int, int] | list[tuple[int, int]]:
    """Two numbers are a height and a width, whatever holds them."""
    sizes = list(cast(Sequence[Size], size)) if isinstance(size, list | range) else None
    if sizes is None or (len(sizes) == 2 and not any(hasattr(each, "__len__") for each in sizes)):
        return checks.size(size, "size")
    if not sizes:
        raise ArgumentError("size is an empty list")
    return [checks.size(each, "each of size") for each in sizes]
