"""`noise=`, `reverb=` and `gain=` of a speech loader."""

import os
from collections.abc import Mapping
from typing import NamedTuple, cast

from stoker import _native
from stoker._support.checks import real_number
from stoker._support.problems import Problem
from stoker.audio._settings import known
from stoker.errors import DataError
from stoker.sources import Manifest
from stoker.sources.scanning import Where, open_source
from stoker.sources.storage.files import suffix_of

#: Any source of clips, or a dict that has one as its `data`.
Sounds = Where | Manifest | Mapping[str, object]
#: The settings with their defaults filled in, and a scan as any `data`.
Checked = dict[str, Manifest | float]
_DEFAULTS = {
    "noise": {"min_snr": 10.0, "max_snr": 20.0, "p": 0.5},
    "reverb": {"p": 0.5},
    "gain": {"min_db": -6.0, "max_db": 6.0, "p": 1.0},
}


def checked(options: object, name: str) -> Checked | None:
    if options is None:
        return None
    defaults, has_sounds = _DEFAULTS[name], name != "gain"
    if has_sounds and not (isinstance(options, Mapping) and options.keys() & {"data", *defaults}):
        options = {"data": options}
    given = known(options, name, " ".join(["data"] * has_sounds + [*defaults]))
    found, least = Checked(), -100.0
    for key, default in defaults.items():
        # Each maximum follows its minimum.
        limits = (0, 1) if key == "p" else (least, 100)
        found[key] = least = real_number(given.get(key, default), f"{name}'s {key}", *limits)
    return found | {"data": _opened(given.get("data"))} if has_sounds else found


def _opened(data: object) -> Manifest:
    """Noise and rooms come as folders of files with no list, which would be no data for a loader."""
    if isinstance(data, str | os.PathLike) and not _native.is_pack(path := os.path.abspath(data)):
        inside = [os.path.join(folder, name) for folder, _, names in os.walk(path, followlinks=True) for name in names]
        names = [name for name in inside if not _native.has_litter(os.path.relpath(name, path))] or [path]
        if clips := sorted(name for name in names if suffix_of(name) in _native.AUDIO_SUFFIXES):
            return open_source({"audio": clips}, Manifest, columns={"text": None})
        if os.path.isdir(path) and not inside:
            raise DataError(f"{path}: it holds no clips")
    return open_source(data, Manifest)


class Surroundings(NamedTuple):
    """As the native task takes them. Each ends with its chance."""

    reverb: tuple[_native.Sounds, float] | None
    noise: tuple[_native.Sounds, tuple[float, float], float] | None
    gain: tuple[tuple[float, float], float] | None

    @classmethod
    def of(cls, reverb: Checked | None, noise: Checked | None, gain: Checked | None) -> "Surroundings":
        def sounds(options: Checked) -> _native.Sounds:
            data = cast(Manifest, options["data"])
            return _native.Sounds(data._entries, None if data.format == "table" else data.file_list)

        def number(options: Checked, key: str) -> float:
            return cast(float, options[key])

        return cls(
            (sounds(reverb), number(reverb, "p")) if reverb else None,
            (sounds(noise), (number(noise, "min_snr"), number(noise, "max_snr")), number(noise, "p"))
            if noise
            else None,
            ((number(gain, "min_db"), number(gain, "max_db")), number(gain, "p")) if gain else None,
        )

    def problems(self) -> list[Problem]:
        """The clips that were drawn so far, and found to be silent or broken."""
        return [Problem(*fields) for effect in (self.reverb, self.noise) if effect for fields in effect[0].problems()]
