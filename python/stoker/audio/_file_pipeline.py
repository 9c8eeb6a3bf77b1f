"""A DALI pipeline that reads files right where DALI's decoder would not, and names the file behind a failure."""

import contextlib
import os
import re
import struct
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.audio import _graph
from stoker.audio._graph import Node, fn, types
from stoker.audio._settings import Speed
from stoker.errors import ArgumentError, BackendError, DataError, FileError, NotFoundError, StokerError

#: More than DALI has under way at once.
_REMEMBERED_BATCHES = 8

#: An error's class and message. The error itself would keep the frames of DALI's thread alive.
_Refusal = tuple[type[StokerError], str]


class FilePipeline(_graph.Pipeline):
    """Its two callbacks run once a batch."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # The callbacks get these and not the pipeline, which DALI's threads must never keep alive.
        self._latest_paths: deque[list[str]] = deque(maxlen=_REMEMBERED_BATCHES)
        self._refusals: list[_Refusal] = []
        #: The reader's list, or else its folder.
        self.source = ""

    def decode(self, encoded: Node, root: str, sample_rate: int, speed: Speed | None) -> Node:
        """Decodes what a reader of files under `root` gave, and refuses clips that are empty or not finite."""
        paths = fn.get_property(encoded, key="source_info")
        mend = partial(_mend, root, sample_rate, self.num_threads, self._latest_paths, self._refusals)
        encoded = fn.python_function(encoded, paths, function=mend, batch_processing=True)
        samples = _graph.decode(encoded, sample_rate, speed)
        return _after(partial(_refuse, root, self._refusals), samples, paths, _graph.is_usable(samples))

    def build(self, *args: Any, **kwargs: Any) -> Any:
        if not self._built and self.device_id is not None and self.device_id >= (count := _graph.gpu_count()):
            remedy = 'pass device_id=None and the device "cpu"'
            if not count:
                raise BackendError(f"device_id is {self.device_id}, but DALI finds no GPU or no driver; {remedy}")
            raise ArgumentError(f"device_id is {self.device_id}, but this process sees {count} GPU(s), numbered from 0")
        with self._explaining():
            return super().build(*args, **kwargs)

    def outputs(self, *args: Any, **kwargs: Any) -> Any:
        with self._explaining():
            return super().outputs(*args, **kwargs)

    def share_outputs(self, *args: Any, **kwargs: Any) -> Any:
        with self._explaining():
            return super().share_outputs(*args, **kwargs)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        """DALI turns a callback's error into a RuntimeError, and names no file whose header it cannot read."""
        try:
            yield
        except RuntimeError as error:
            if self._refusals:
                kind, message = self._refusals[0]
                raise kind(message) from None
            if "readers.file" in str(error) and (explained := _reader_error(self.source, str(error))):
                raise explained from error
            if "decoders.audio" in str(error):
                for path in dict.fromkeys(path for batch in self._latest_paths.copy() for path in batch):
                    if os.path.isfile(path) and not _decodes(path):
                        cause = "it is damaged, or in a format that neither DALI nor stoker reads"
                        raise DataError(f"{path}: DALI cannot decode this file; {cause}") from error
            raise


def _reader_error(source: str, report: str) -> StokerError | None:
    """DALI says "File mapping failed" alike of a file that is missing, empty or forbidden."""
    if found := re.search(r"File mapping failed: (.*)", report):
        path = found[1]
        if not os.path.exists(path):
            marked = "; the list starts with a byte order mark, which DALI takes for part of the name"
            return NotFoundError(f"{path}: no such file or folder" + (marked if "\ufeff" in path else ""))
        if os.path.isfile(path) and os.path.getsize(path) == 0:
            return DataError(f"{path}: the file is empty")
        return FileError(f"{path}: DALI cannot open it as a file")
    if found := re.search(r'Incorrect format of the list file ".*?":(\d+) ', report):
        hint = "DALI reads only such lines, and stoker.SpeechLoader reads JSON manifests too"
        return DataError(f"{source}:{found[1]}: the line is not a path and then a whole number of 0 or more; {hint}")
    if "Wrong format of file_list" in report:
        return DataError(f"{source}: DALI cannot read it as a list of files")
    if found := re.search(r"input samples: (\d+), needs to be at least .* shards: (\d+)", report):
        return ArgumentError(f"{source}: it has {found[1]} clip(s) for {found[2]} ranks; DALI needs one for each rank")
    if "No files found" in report:
        return DataError(f"{source}: DALI finds no clips in it")
    return None


def _after(callback: Any, values: Node, *inputs: Node) -> Node:
    """`values`, not copied, once `callback` has given back their shapes: so no later operator runs before it."""
    shapes = fn.python_function(values.shape(dtype=types.INT32), *inputs, function=callback, batch_processing=True)
    return fn.reshape(values, shape=shapes)


def _path(root: str, source_info: Any) -> str:
    return os.path.join(root, os.fsdecode(source_info.tobytes()))


def _mend(
    root: str,
    sample_rate: int,
    threads: int,
    latest: deque[list[str]],
    refusals: list[_Refusal],
    contents: list[NDArray[np.uint8]],
    source_infos: list[NDArray[np.uint8]],
) -> list[NDArray[np.uint8]]:
    """The files' bytes, with a plain WAV in place of each that DALI would alias, cut short or refuse."""
    latest.append(paths := [_path(root, info) for info in source_infos])
    try:
        clips = _native.load_where_dali_errs(paths, sample_rate, threads)
    except StokerError as error:
        refusals.append((type(error), str(error)))
        raise
    return [
        content if clip is None else _as_wav(clip, sample_rate) for content, clip in zip(contents, clips, strict=True)
    ]


def _as_wav(samples: NDArray[np.float32], rate: int) -> NDArray[np.uint8]:
    form = (3, 1, rate, 4 * rate, 4, 32)
    size = samples.nbytes
    header = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 36 + size, b"WAVEfmt ", 16, *form, b"data", size)
    return np.concatenate([np.frombuffer(header, np.uint8), samples.view(np.uint8)])


def _refuse(root: str, refusals: list[_Refusal], shapes: list[Any], paths: list[Any], usable: list[Any]) -> list[Any]:
    for shape, path, is_usable in zip(shapes, paths, usable, strict=True):
        if not is_usable:
            cause = "samples must be finite, and are meant to lie within -1 to 1" if shape[0] else "it has no samples"
            message = f"{_path(root, path)}: {cause}"
            refusals.append((DataError, message))
            raise DataError(message)
    return [shape.copy() for shape in shapes]


def _decodes(path: str) -> bool:
    pipeline = _graph.Pipeline(batch_size=1, num_threads=1, device_id=None, prefetch_queue_depth=1)
    with pipeline:
        pipeline.set_outputs(fn.decoders.audio(fn.external_source(name="encoded"))[0])
    try:
        pipeline.run(encoded=[np.fromfile(path, np.uint8)])
    except (OSError, RuntimeError):
        return False
    return True
