"""`noise=`, `reverb=` and `gain=` of a speech loader."""

import glob
import os
import warnings
from collections.abc import Mapping
from typing import NamedTuple, cast

from stoker import _native
from stoker._support.checks import StrPath, real_number
from stoker._support.problems import Problem, summarise, warn_of_data
from stoker.audio._settings import known
from stoker.errors import ArgumentError, DataError, DataWarning
from stoker.sources import Manifest
from stoker.sources.request import is_location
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
    if has_sounds and given.get("data") is None:
        raise ArgumentError(f"{name} needs its clips as 'data', such as a folder of audio files")
    found, least = Checked(), -100.0
    for key, default in defaults.items():
        # Each maximum follows its minimum.
        limits = (0, 1) if key == "p" else (least, 100)
        called = f"{name}'s {key}" if key in given else f"{name}'s {key}, which was left to its default,"
        found[key] = least = real_number(given.get(key, default), called, *limits)
    return found | {"data": _opened(given["data"])} if has_sounds else found


def unusable_entries(options: Checked | None) -> list[Problem]:
    """Those that the scan of the sounds has left out."""
    return _errors(cast(Manifest, options["data"])) if options else []


def _errors(sounds: Manifest) -> list[Problem]:
    return [problem for problem in sounds.problems if problem.severity == "error"]


def _opened(data: object) -> Manifest:
    """Noise and rooms have no transcripts, and mostly no list either, and so would be no data for a loader."""
    if isinstance(data, Manifest):
        return data
    if is_location(data):
        places = cast(list[StrPath], data if isinstance(data, list | tuple) else [data])
        found = [_clips_at(os.path.abspath(place)) for place in places]
        if all(found):
            data = {"audio": [clip for clips in found for clip in clips]}
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        sounds = open_source(data, Manifest, columns=None if is_location(data) else {"text": None, "label": None})
    notes, errors = [note for note in sounds.notes if "no transcripts" not in note], _errors(sounds)
    if summary := "\n".join([*notes, *summarise(errors[:3], len(errors))]):
        warn_of_data(f"{sounds.file_list}: {summary}" if notes else summary)
    return sounds


def _clips_at(place: str) -> list[str]:
    """The audio files in a folder, or those that a path or a pattern names."""
    if _native.is_pack(place):
        return []
    names = []
    for path in [place] if os.path.exists(place) else glob.glob(place, recursive=True):
        inside = [os.path.join(folder, name) for folder, _, own in os.walk(path, followlinks=True) for name in own]
        names += [name for name in inside if not _native.has_litter(os.path.relpath(name, path))]
        names += [path] * os.path.isfile(path)
    if os.path.isdir(place) and not names:
        raise DataError(f"{place}: it holds no clips")
    return sorted({name for name in names if suffix_of(name) in _native.AUDIO_SUFFIXES})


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
