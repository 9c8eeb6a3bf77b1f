"""Drop-ins for Jasper's `common.dali.pipeline`. They build real DALI pipelines, and need neither torch nor a GPU."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stoker import _native
from stoker._support import checks, global_seed
from stoker._support.checks import StrPath, real_number, whole_number
from stoker._support.output import Draft, naming
from stoker._support.ranks import ranks
from stoker.audio import _graph, _settings
from stoker.audio._file_pipeline import FilePipeline
from stoker.audio._graph import fn, types
from stoker.errors import ArgumentError, ArgumentTypeError, NotFoundError

__all__ = ["DaliPipeline", "DaliTritonPipeline", "serialize_dali_triton_pipeline"]

#: Stands in for batch size -1. Whoever loads the file may set another.
_TRITON_BATCH_SIZE = 256


class _RankedPipeline(FilePipeline):
    """Settles its rank, threads and seed when DALI builds it, since a trainer may make the process group later."""

    def __init__(
        self,
        graph: Callable[[FilePipeline, int, int], list[_graph.Node]],
        *,
        is_sharded: bool,
        batch_size: int,
        threads: int | None,
        device_id: int | None,
        seed: int | None,
    ) -> None:
        super().__init__(batch_size=batch_size, num_threads=checks.threads(threads), device_id=device_id)
        self._make_graph, self._is_sharded, self._given_threads, self._given_seed = graph, is_sharded, threads, seed

    def define_graph(self) -> list[_graph.Node]:
        rank, world_size = ranks() if self._is_sharded else (0, 1)
        seed = global_seed.drawn() if self._given_seed is None else self._given_seed
        # DALI reads these two just after this call, and has no public way to change them.
        self._seed = _native.derive_seed(seed, rank) >> 1
        self._num_threads = checks.threads(self._given_threads)
        self._process = os.getpid()
        return self._make_graph(self, rank, world_size)


class DaliPipeline:
    """Reads, decodes and augments files, and gives padded features, labels and shapes (rows, then frames).

    Args:
        train_pipeline: Whether to shuffle, perturb the speed and mask.
        device_id: The GPU that holds the outputs. None keeps them on the CPU, and needs `preprocessing_device="cpu"`.
        resample_range: The least and the most times as long that a clip becomes.
        max_duration: In seconds, for `pad_to_max_duration`. Longer clips are neither dropped nor cut.
        resample_probability: The share of clips whose speed is perturbed.
        seed: Fixes the perturbation, dither and masks. Each rank still draws its own.
    """

    def __init__(
        self,
        *,
        train_pipeline: bool,
        device_id: int | None,
        num_threads: int | None,
        batch_size: int,
        file_root: StrPath | None,
        file_list: StrPath | None,
        sample_rate: int,
        discrete_resample_range: bool,
        resample_range: Sequence[float] | None,
        window_size: float,
        window_stride: float,
        nfeatures: int,
        nfft: int | None,
        frame_splicing_factor: int,
        dither_coeff: float,
        silence_threshold: float | None,
        preemph_coeff: float,
        pad_align: int,
        max_duration: float | None,
        mask_time_num_regions: int,
        mask_time_min: int,
        mask_time_max: int,
        mask_freq_num_regions: int,
        mask_freq_min: int,
        mask_freq_max: int,
        mask_both_num_regions: int,
        mask_both_min_time: int,
        mask_both_max_time: int,
        mask_both_min_freq: int,
        mask_both_max_freq: int,
        preprocessing_device: str = "gpu",
        is_triton_pipeline: bool = False,
        resample_probability: float = 1.0,
        pad_to_max_duration: bool = False,
        seed: int | None = None,
    ) -> None:
        self.train = train = bool(train_pipeline)
        self.preprocessing_device = _device(preprocessing_device)
        self.sample_rate = sample_rate
        self.nfeatures = nfeatures
        self.frame_splicing_factor = frame_splicing_factor
        self.dither_coeff = dither_coeff
        self.max_duration = max_duration
        self.resample_range = resample_range
        self.discrete_resample_range = discrete_resample_range
        self.do_remove_silence = silence_threshold is not None
        self.mask_params = {
            "time_num_regions": mask_time_num_regions,
            "time_min": mask_time_min,
            "time_max": mask_time_max,
            "freq_num_regions": mask_freq_num_regions,
            "freq_min": mask_freq_min,
            "freq_max": mask_freq_max,
            "both_num_regions": mask_both_num_regions,
            "both_min_time": mask_both_min_time,
            "both_max_time": mask_both_max_time,
            "both_min_freq": mask_both_min_freq,
            "both_max_freq": mask_both_max_freq,
        }
        speed = _speed(resample_range, discrete_resample_range, resample_probability) if self.train else None
        masks = _masks(self.mask_params) if self.train else []
        if nfft is None:
            # As in DALI, the transform is then as long as the window.
            nfft = _settings._length(window_size, "window_size", checks.sample_rate(sample_rate))
        settings = _settings.checked_settings(
            sample_rate=sample_rate,
            window_size=window_size,
            window_stride=window_stride,
            n_fft=nfft,
            n_filt=nfeatures,
            preemph=preemph_coeff,
            dither=dither_coeff,
            silence_threshold=silence_threshold,
            pad_align=pad_align,
            frame_splicing=frame_splicing_factor,
            pad_to_duration=_longest(max_duration, speed) if pad_to_max_duration else None,
        )

        on_gpu = self.preprocessing_device == "gpu"
        if on_gpu and device_id is None:
            raise ArgumentError('device_id is None, so there is no GPU to work on; choose the device "cpu", or a GPU')
        if is_triton_pipeline:
            if self.train:
                raise ArgumentError("a Triton pipeline is for inference; pass train_pipeline=False")
            # -1 leaves the choice to the server.
            batch_size = _TRITON_BATCH_SIZE if batch_size == -1 else batch_size
            device_id = None if device_id == -1 else device_id
        sources = None if is_triton_pipeline else _sources(file_root, file_list)

        def graph(pipeline: FilePipeline, rank: int, world_size: int) -> list[_graph.Node]:
            if sources is None:
                encoded, labels = fn.external_source(name="DALI_INPUT_0", dtype=types.UINT8, ndim=1), []
                samples = _graph.check_without_python(_graph.decode(encoded, settings.sample_rate, None))
            else:
                pipeline.source = sources.get("file_list") or sources["file_root"]
                encoded, *labels = fn.readers.file(
                    name="file_reader", shard_id=rank, num_shards=world_size, shuffle_after_epoch=train, **sources
                )
                root = sources.get("file_root") or os.path.dirname(sources["file_list"])
                samples = pipeline.decode(encoded, root, settings.sample_rate, speed)
            regions = _graph.draw_regions(masks) if masks else None
            features, shapes = _graph.log_mel(samples, settings, on_gpu=on_gpu, regions=regions)
            to_gpu = on_gpu or device_id is not None
            return [output.gpu() if to_gpu else output for output in (_graph.pad(features, settings), *labels, shapes)]

        self.pipe_handle = _RankedPipeline(
            graph,
            is_sharded=not is_triton_pipeline,
            batch_size=whole_number(batch_size, "batch_size", 1, 2**31 - 1),
            threads=None if num_threads in (None, -1) else checks.threads(num_threads),
            device_id=None if device_id is None else whole_number(device_id, "device_id", 0, 2**31 - 1),
            seed=None if seed is None else checks.seed(seed),
        )

    def get_pipeline(self) -> _graph.Pipeline:
        return self.pipe_handle

    @classmethod
    def from_config(
        cls,
        train_pipeline: bool,
        device_id: int | None,
        batch_size: int,
        file_root: StrPath | None,
        file_list: StrPath | None,
        config_data: Mapping[str, Any],
        config_features: Mapping[str, Any],
        device_type: str = "gpu",
        do_resampling: bool = True,
        num_cpu_threads: int | None = None,
        *,
        seed: int | None = None,
    ) -> _graph.Pipeline:
        """The DALI pipeline for two sections of a Jasper config. Keys that it has no use for are ignored."""
        data = _section(config_data, "config_data", "sample_rate")
        features = _section(config_features, "config_features", "window_size", "window_stride", "n_filt", "n_fft")
        speed = data.get("speed_perturbation") if do_resampling else None
        speed = {} if speed is None else _section(speed, "speed_perturbation", "min_rate", "max_rate")
        spec, cutout = (_section(features.get(name) or {}, name) for name in ("spec_augment", "cutout_augment"))
        # A mistyped key would otherwise switch its masks off.
        _settings.masks(spec, cutout)
        return cls(
            train_pipeline=train_pipeline,
            device_id=device_id,
            preprocessing_device=device_type,
            num_threads=num_cpu_threads,
            batch_size=batch_size,
            seed=seed,
            file_root=file_root,
            file_list=file_list,
            sample_rate=data["sample_rate"],
            max_duration=data.get("max_duration"),
            silence_threshold=-60 if data.get("trim_silence") else None,
            resample_range=[speed["min_rate"], speed["max_rate"]] if speed else None,
            discrete_resample_range=speed.get("discrete", False),
            resample_probability=speed.get("p", 1),
            window_size=features["window_size"],
            window_stride=features["window_stride"],
            nfeatures=features["n_filt"],
            nfft=features["n_fft"],
            preemph_coeff=0.97,
            dither_coeff=features.get("dither", 0),
            frame_splicing_factor=features.get("frame_splicing", 1),
            pad_align=features.get("pad_align", 1),
            pad_to_max_duration=features.get("pad_to_max_duration", False),
            **_mask_arguments(spec, cutout),
        ).get_pipeline()


class DaliTritonPipeline(DaliPipeline):
    """Takes files' bytes as `DALI_INPUT_0`, and gives features and shapes. It holds no Python callback.

    A clip that is empty or not finite fails its batch, with an error from `reshape` that quotes the cause.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "is_triton_pipeline": True})


def serialize_dali_triton_pipeline(
    output_path: StrPath, config_data: Mapping[str, Any], config_features: Mapping[str, Any], device_type: str = "auto"
) -> None:
    """Writes a file for Triton's DALI backend. "auto" is "gpu" if there is one here; writing for one needs none."""
    path = checks.path(output_path, "output_path")
    if device_type == "auto":
        device_type = "gpu" if _graph.gpu_count() else "cpu"
    pipeline = DaliTritonPipeline.from_config(
        False, -1, -1, None, None, config_data, config_features, device_type, do_resampling=False
    )
    content, draft = pipeline.serialize(), Draft(path)
    with naming(path), open(draft.name, "wb") as file:
        file.write(content)
    draft.publish()


def _device(name: str) -> str:
    if not isinstance(name, str) or name.lower() not in ("cpu", "gpu"):
        raise ArgumentError(f'the device for preprocessing must be "cpu" or "gpu", not {name!r}')
    return name.lower()


def _sources(file_root: StrPath | None, file_list: StrPath | None) -> dict[str, str]:
    given = {"file_root": file_root, "file_list": file_list}
    paths = {name: checks.path(value, name) for name, value in given.items() if value is not None and value != ""}
    if not paths:
        raise ArgumentError("there are no files to read; pass file_list, file_root or both")
    for name, path in paths.items():
        if not os.path.exists(path):
            raise NotFoundError(f"{name} {path} does not exist")
    return paths


def _speed(limits: Any, discrete: bool, probability: float) -> _settings.Speed | None:
    if limits is None:
        return None
    try:
        least, most = limits
    except (TypeError, ValueError):
        raise ArgumentError(f"resample_range must be two rates or None, not {limits!r}") from None
    return _settings.speed({"min_rate": least, "max_rate": most, "discrete": discrete, "p": probability})


def _longest(max_duration: Any, speed: _settings.Speed | None) -> float:
    """In seconds, after perturbation."""
    seconds = real_number(max_duration, "max_duration, which pad_to_max_duration needs,", 0, 1e6)
    if speed is None or speed.p == 0:
        return seconds
    some_keep_their_speed = speed.discrete or speed.p < 1
    return seconds * (max(speed.max_rate, 1) if some_keep_their_speed else speed.max_rate)


def _mask_arguments(spec: Mapping[str, Any], cutout: Mapping[str, Any]) -> dict[str, Any]:
    """The constructor's `mask_*`. A maximum that is needed and absent stays None, to be refused."""
    found = {"mask_both_num_regions": cutout.get("masks", 0)}
    for axis in ("time", "freq"):
        number = spec.get(f"{axis}_masks", 0)
        found |= {
            f"mask_{axis}_num_regions": number,
            f"mask_{axis}_min": spec.get(f"min_{axis}", 0),
            f"mask_{axis}_max": spec.get(f"max_{axis}", None if number else 0),
            f"mask_both_min_{axis}": cutout.get(f"min_{axis}", 0),
            f"mask_both_max_{axis}": cutout.get(f"max_{axis}", None if cutout.get("masks") else 0),
        }
    return found


def _masks(given: Mapping[str, int]) -> list[_settings.Masks]:
    """From `mask_params`."""
    spec, cutout = {}, {"masks": given["both_num_regions"]}
    for axis in ("time", "freq"):
        spec[f"{axis}_masks"] = given[f"{axis}_num_regions"]
        for end in ("min", "max"):
            spec[f"{end}_{axis}"], cutout[f"{end}_{axis}"] = given[f"{axis}_{end}"], given[f"both_{end}_{axis}"]
    return _settings.masks(spec, cutout)


def _section(config: Any, name: str, *needed: str) -> Mapping[str, Any]:
    if not isinstance(config, Mapping):
        raise ArgumentTypeError(f"{name} must be a dict, not {config!r}")
    if missing := [key for key in needed if key not in config]:
        raise ArgumentError(f"{name} lacks {', '.join(missing)}")
    return config
