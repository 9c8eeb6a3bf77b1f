"""The drop-ins for Jasper's pipeline: each fault of the original, and each thing that it left to do."""

import gc
import os
import re
import warnings
import weakref

import numpy as np
import pytest
from nvidia.dali import Pipeline

from clips import CONFIG_DATA, CONFIG_FEATURES, babble, float_wav, write_clips
from stoker.audio import DaliPipeline, DaliTritonPipeline, LogMel, _graph, serialize_dali_triton_pipeline
from stoker.errors import ArgumentError, BackendError, DataError, FileError, NotFoundError
from support import run_python

SPEED = {"min_rate": 0.8, "max_rate": 1.25, "discrete": False}
MASKS = {"freq_masks": 2, "max_freq": 9, "time_masks": 2, "max_time": 9}
CLIPS = [np.pad(babble(6000 + 3000 * seed, seed), 4000 * (seed % 2)) for seed in range(3)]
BAD_CLIPS = {"empty": [], "nan": [0.1] * 900 + [np.nan], "infinite": [0.1, -np.inf], "huge": [1e30] * 900}


@pytest.fixture
def build(tmp_path):
    """Keys of either config, and arguments of `from_config`, are given alike."""

    def build(clips, train=False, rate=16000, **changes):
        data, features = (
            {key: changes.pop(key, value) for key, value in config.items()} for config in (CONFIG_DATA, CONFIG_FEATURES)
        )
        arguments = {"device_id": None, "batch_size": len(clips), "device_type": "cpu", "seed": 1} | changes
        files = write_clips(tmp_path, clips, rate)
        return DaliPipeline.from_config(
            train, file_root=tmp_path, file_list=files, config_data=data, config_features=features, **arguments
        )

    return build


def run(pipeline, **inputs):
    return [np.array(output.as_cpu().as_array()) for output in pipeline.run(**inputs)]


def frames(pipeline, batches=1):
    return np.concatenate([run(pipeline)[2][:, 1] for _ in range(batches)])


def assert_features(features, shapes, clips, **options):
    expected, lengths = LogMel(**{"silence_threshold": -60, "pad_align": 16} | options)(clips)
    assert shapes.tolist() == [[expected.shape[1], length] for length in lengths]
    assert features.shape == expected.shape
    assert np.abs(features - expected).max() <= 0.02
    assert np.abs(features - expected).mean() <= 2e-5


def test_outputs(build):
    pipeline = build(CLIPS)
    features, labels, shapes = run(pipeline)
    assert isinstance(pipeline, Pipeline)
    assert (features.dtype, labels.dtype, shapes.dtype) == (np.float32, np.int32, np.int64)
    assert labels.tolist() == [[0], [1], [2]]
    assert pipeline.epoch_size("file_reader") == 3
    assert_features(features, shapes, CLIPS)


def test_the_constructor(tmp_path):
    masks = {f"mask_{kind}_num_regions": 0 for kind in ("time", "freq", "both")}
    for axis in ("time", "freq"):
        masks |= {f"mask_{axis}_min": 1, f"mask_{axis}_max": 2, f"mask_both_min_{axis}": 3, f"mask_both_max_{axis}": 4}
    made = DaliPipeline(
        train_pipeline=False,
        device_id=None,
        num_threads=1,
        batch_size=3,
        file_root=str(tmp_path),
        file_list=str(write_clips(tmp_path, CLIPS, 8000)),
        sample_rate=8000,
        discrete_resample_range=False,
        resample_range=None,
        window_size=0.032,
        window_stride=0.015,
        nfeatures=40,
        nfft=None,
        frame_splicing_factor=1,
        dither_coeff=0.0,
        silence_threshold=None,
        preemph_coeff=0.9,
        pad_align=0,
        max_duration=16.7,
        preprocessing_device="CPU",
        **masks,
    )
    assert made.get_pipeline() is made.pipe_handle
    assert (made.train, made.nfeatures, made.preprocessing_device, made.do_remove_silence) == (False, 40, "cpu", False)
    assert (made.mask_params["time_max"], made.mask_params["both_min_freq"]) == (2, 3)
    features, _, shapes = run(made.get_pipeline())
    sizes = {"sample_rate": 8000, "window_size": 0.032, "window_stride": 0.015, "n_fft": 256, "n_filt": 40}
    assert_features(features, shapes, CLIPS, **sizes, preemph=0.9, silence_threshold=None, pad_align=1)


def test_dalis_iterator_gives_each_clip_once_an_epoch_in_a_new_order(build):
    from nvidia.dali.plugin.pytorch import DALIGenericIterator

    clips = [babble(1000 + 160 * number) for number in range(12)]
    pipeline = build(clips, train=True, batch_size=4, spec_augment=MASKS, dither=1e-5, trim_silence=False)
    iterator = DALIGenericIterator([pipeline], ["audio", "label", "shape"], reader_name="file_reader", auto_reset=True)
    orders = []
    for _ in range(2):
        orders.append([])
        for (batch,) in iterator:
            assert batch["shape"][:, 1].tolist() == (batch["label"][:, 0] + 7).tolist()
            orders[-1] += batch["label"][:, 0].tolist()
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(12))
    assert orders[0] != orders[1]


def test_ranks_share_the_files_and_draw_differently(build, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    batches = []
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        batches.append(run(build(CLIPS[:1] * 6, train=True, batch_size=3, spec_augment=MASKS)))
    assert sorted(np.concatenate([labels[:, 0] for _, labels, _ in batches])) == list(range(6))
    assert not np.array_equal(batches[0][0], batches[1][0])


def test_the_rank_is_settled_when_the_pipeline_is_built(build, monkeypatch):
    pipeline = build(CLIPS[:1] * 6, batch_size=3)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    assert run(pipeline)[1][:, 0].tolist() == [3, 4, 5]


def test_masks_fit_the_32_bits_of_dalis_gpu_operator(build, monkeypatch):
    """What `fn.erase` is given becomes the pipeline's output, which needs no GPU."""
    from stoker.audio import _graph

    monkeypatch.setattr(_graph.fn, "erase", lambda features, anchor, shape, **_: _graph.fn.stack(anchor, shape))
    masks = {
        "freq_masks": 1,
        "min_freq": 1,
        "max_freq": 9,
        "time_masks": 1,
        "min_time": 2**31 - 2,
        "max_time": 2**31 - 1,
    }
    regions, _, shapes = run(build(CLIPS, train=True, pad_align=1, spec_augment=masks))
    anchors, extents = regions.astype(np.float64).transpose(1, 0, 2)
    assert (extents > 0).all()
    assert (anchors + extents < 2**31).all()
    assert extents[:, 1:].tolist() == [[frames, rows, frames] for rows, frames in shapes]


def test_more_ranks_than_clips(build, monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(ArgumentError, match=r"files\.txt: it has 3 clip.* for 4 ranks"):
        build(CLIPS).run()


def test_validation_resamples_and_never_augments(build):
    pipeline = build([babble(44100)] * 4, rate=44100, speed_perturbation=SPEED, spec_augment=MASKS)
    features, _, shapes = run(pipeline)
    assert shapes[:, 1].tolist() == [101] * 4
    assert features[:, :, :101].all()


def test_it_needs_no_torch_and_prints_nothing(tmp_path):
    code = """
        import sys, warnings
        sys.modules["torch"] = None
        import stoker.audio
        from stoker.audio import *
        assert "nvidia.dali" not in sys.modules
        from clips import CONFIG_DATA, CONFIG_FEATURES
        from stoker.audio import DaliPipeline, serialize_dali_triton_pipeline
        warnings.simplefilter("error")
        pipeline = DaliPipeline.from_config(True, None, 2, *sys.argv[1:3], CONFIG_DATA, CONFIG_FEATURES, "cpu")
        pipeline.run()
        serialize_dali_triton_pipeline(sys.argv[3], CONFIG_DATA, CONFIG_FEATURES)
    """
    assert run_python(code, tmp_path, write_clips(tmp_path, CLIPS), tmp_path / "model.dali") == ""


def test_without_dali_the_extra_is_named():
    code = """
        import sys
        sys.modules["nvidia"] = None
        import stoker
        try:
            from stoker.audio import DaliPipeline
        except stoker.errors.MissingExtraError as error:
            print(error)
    """
    assert "dali-cuda12" in run_python(code)


def test_a_pipeline_can_be_dropped_while_it_prefetches(build):
    for _ in range(10):
        pipeline = build(CLIPS)
        pipeline.run()
        dropped = weakref.ref(pipeline)
        del pipeline
        gc.collect()
        assert dropped() is None


def test_time_masks_fall_within_a_short_clip_and_are_fresh(build):
    masks = {"time_masks": 1, "min_time": 3, "max_time": 5}
    pipeline = build([babble(3100)] * 50, train=True, spec_augment=masks, pad_to_max_duration=True, max_duration=3)
    blank = np.concatenate([~run(pipeline)[0][:, :, :20].any(axis=1) for _ in range(8)])
    starts, widths = blank.argmax(axis=1), blank.sum(axis=1)
    assert widths.all()
    assert set(starts) == set(range(20))
    assert set(widths[starts <= 15]) == {3, 4, 5}
    assert not np.array_equal(blank[:50], blank[50:100])


def test_frequency_masks_and_cutouts(build):
    clips = [babble(8000)] * 100
    masked = run(build(clips, True, spec_augment={"freq_masks": 1, "max_freq": 2}))[0][:, :, :51] == 0
    assert np.array_equal(masked.any(axis=2), masked.all(axis=2))
    assert set(masked.all(axis=2).sum(axis=1)) == {0, 1, 2}

    cutout = {"masks": 1, "min_freq": 4, "max_freq": 4, "min_time": 7, "max_time": 7}
    masked = run(build(clips, True, cutout_augment=cutout))[0][:, :, :51] == 0
    for mask in masked:
        row, frame = np.argwhere(mask)[0]
        assert mask[row : row + 4, frame : frame + 7].all()
        assert mask.sum() == mask[row : row + 4, frame : frame + 7].size
    assert len({mask.argmax() for mask in masked}) > 90


def test_draws_follow_the_seed_and_not_numpy(build):
    def features(seed):
        return run(build(CLIPS, True, seed=seed, spec_augment=MASKS, speed_perturbation=SPEED, dither=1e-3))[0]

    before = np.random.get_state()[1:3]  # noqa: NPY002
    assert np.array_equal(features(5), features(5))
    assert not np.array_equal(features(5), features(6))
    assert not np.array_equal(features(None), features(None))
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_dither_has_the_deviation_asked_for(build):
    clip = np.concatenate([np.zeros(16000), np.random.default_rng(0).normal(0, 1e-3, 16000)])
    features = run(build([clip], dither=1e-3, trim_silence=False))[0][0]
    expected = LogMel(dither=1e-3, seed=0)(clip)
    assert features[:, :100].mean() == pytest.approx(expected[:, :100].mean(), abs=0.05)


def test_silence_becomes_zero(build):
    features, _, shapes = run(build([np.zeros(count) for count in range(500, 50_000, 3571)]))
    assert shapes[:, 1].tolist() == [count // 160 + 1 for count in range(500, 50_000, 3571)]
    assert not features.any()


def test_clips_shorter_than_a_window(build):
    clips = [babble(count) for count in (1, 2, 100, 319)]
    features, _, shapes = run(build(clips))
    assert_features(features, shapes, clips)
    assert np.isfinite(run(build(clips, True, speed_perturbation=SPEED, spec_augment=MASKS, dither=1e-5))[0]).all()


@pytest.mark.parametrize("train", [False, True])
@pytest.mark.parametrize("kind", BAD_CLIPS)
def test_a_bad_clip_is_named(build, kind, train):
    cause = "it has no samples" if kind == "empty" else "samples must be finite"
    with pytest.raises(DataError, match=rf"1\.wav: {cause}"):
        build([CLIPS[0], BAD_CLIPS[kind], CLIPS[1]], train, speed_perturbation=SPEED).run()


def test_a_file_that_dali_cannot_open_is_named(build, tmp_path):
    from nvidia.dali.plugin.pytorch import DALIGenericIterator

    pipeline = build([babble(500)] * 20, batch_size=2)
    (tmp_path / "9.wav").write_bytes(b"not audio" * 20)
    with pytest.raises(DataError, match=r"/9\.wav: DALI cannot decode"):
        list(DALIGenericIterator([pipeline], ["audio", "label", "shape"], reader_name="file_reader"))


def test_the_trim_does_not_drift(build):
    """After loud noise, the rounding error in a running sum can outweigh the threshold until the sum is reset."""
    loud = [np.random.default_rng(seed).uniform(-1, 1, 9000 + 500 * seed) for seed in range(16)]
    clips = [np.pad(clip, (0, 12_000)).astype(np.float32) for clip in loud]
    excess = frames(build(clips)) - LogMel(silence_threshold=-60)(clips)[1]
    assert 0 <= excess.min() <= excess.max() <= 2048 // 160 + 1
    assert np.count_nonzero(excess) <= 1


@pytest.mark.parametrize("factor", [2, 3])
def test_splicing_multiplies_the_rows_and_divides_the_frames(build, factor):
    clips = [*CLIPS, babble(1)]
    features, _, shapes = run(build(clips, frame_splicing=factor))
    assert set(shapes[:, 0]) == {64 * factor}
    assert_features(features, shapes, clips, frame_splicing=factor)


def test_speed_perturbation(build):
    def lengths(**speed):
        return frames(build([babble(8000)] * 40, True, speed_perturbation=SPEED | speed, trim_silence=False), 5)

    assert set(lengths()) >= set(range(42, 62))
    assert set(lengths()) <= set(range(40, 64))
    assert set(lengths(discrete=True)) == {41, 51, 63}
    assert set(lengths(p=0)) == {51}
    assert np.mean(lengths(min_rate=1.1, p=0.3) != 51) == pytest.approx(0.3, abs=0.1)
    assert set(frames(build([babble(8000)] * 9, True, speed_perturbation=SPEED, do_resampling=False))) == {51}


@pytest.mark.parametrize(
    ("train", "speed", "duration", "columns"),
    [
        (False, SPEED, 4, 416),
        (True, None, 4, 416),
        (True, SPEED, 4, 512),
        (True, {"min_rate": 0.5, "max_rate": 0.6, "p": 0.5}, 4, 416),
        (False, None, 0.5, 80),
    ],
)
def test_padding_to_the_maximum_duration_cuts_nothing(build, train, speed, duration, columns):
    clips = [babble(1000), babble(12_000)]
    pipeline = build(clips, train, speed_perturbation=speed, max_duration=duration, pad_to_max_duration=True)
    assert run(pipeline)[0].shape == (2, 64, columns)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device_type": "gpu"}, "device_id is None"),
        ({"device_type": "tpu"}, "'tpu'"),
        ({"batch_size": -1}, "batch_size"),
        ({"n_fft": 256}, "n_fft"),
        ({"spec_augment": {"time_masks": 1}}, "max_time"),
        ({"spec_augment": {"time_mask": 1}}, "no setting 'time_mask'"),
        ({"speed_perturbation": {"min_rate": 1}}, "max_rate"),
        ({"speed_perturbation": SPEED | {"p": 2}}, "'s p"),
        ({"pad_to_max_duration": True, "max_duration": None}, "max_duration"),
    ],
)
def test_bad_arguments(build, changes, message):
    with pytest.raises(ArgumentError, match=message):
        build(CLIPS, True, **changes)


@pytest.mark.parametrize("form", ["list", "root", "absolute"])
def test_files_are_found_and_named_however_they_are_given(tmp_path, form):
    folder = tmp_path / "a class"
    files = write_clips(folder, [CLIPS[0], []])
    if form == "absolute":
        files.write_text(f"{folder}/0.wav 0\n{folder}/1.wav 1\n")
    root, files = {"list": (None, files), "root": (tmp_path, None), "absolute": ("/", files)}[form]
    with pytest.raises(DataError, match=f"^{re.escape(str(folder))}/1.wav"):
        DaliPipeline.from_config(False, None, 2, root, files, CONFIG_DATA, CONFIG_FEATURES, "cpu").run()


def test_a_missing_list_is_named(tmp_path):
    with pytest.raises(NotFoundError, match=r"gone\.txt"):
        DaliPipeline.from_config(False, None, 1, tmp_path, tmp_path / "gone.txt", CONFIG_DATA, CONFIG_FEATURES, "cpu")


def serve(path, clips, rate=16000, **options):
    pipeline = Pipeline.deserialize(filename=str(path), batch_size=8, num_threads=1, **options)
    pipeline.build()
    for _ in range(pipeline.input_feed_count("DALI_INPUT_0")):
        pipeline.feed_input("DALI_INPUT_0", [np.frombuffer(float_wav(clip, rate), np.uint8) for clip in clips])
    return run(pipeline)


@pytest.fixture
def triton_file(tmp_path):
    data = CONFIG_DATA | {"speed_perturbation": SPEED}
    serialize_dali_triton_pipeline(tmp_path / "model.dali", data, CONFIG_FEATURES | {"spec_augment": MASKS}, "cpu")
    return tmp_path / "model.dali"


def test_dali_loads_and_runs_the_triton_file(triton_file):
    clips = [*CLIPS, babble(1)]
    assert_features(*serve(triton_file, clips), clips)
    assert serve(triton_file, [babble(44100)], 44100)[1].tolist() == [[64, 101]]
    assert b"PythonFunction" not in triton_file.read_bytes()
    assert os.listdir(triton_file.parent) == ["model.dali"]


@pytest.mark.parametrize("kind", BAD_CLIPS)
def test_the_triton_file_refuses_a_bad_clip(triton_file, kind):
    with pytest.raises(RuntimeError, match=r"(?s)a clip is empty, or its samples are not finite.*Sample index: +1"):
        serve(triton_file, [CLIPS[0], BAD_CLIPS[kind]])


def test_a_triton_pipeline_does_not_train():
    with pytest.raises(ArgumentError, match="train_pipeline"):
        DaliTritonPipeline.from_config(True, None, 1, None, None, CONFIG_DATA, CONFIG_FEATURES, "cpu")


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "folder").mkdir()
    for path, kind in [(tmp_path / "folder", FileError), (tmp_path / "gone" / "model.dali", NotFoundError)]:
        with pytest.raises(kind, match=re.escape(str(path))):
            serialize_dali_triton_pipeline(path, CONFIG_DATA, CONFIG_FEATURES)
    assert os.listdir(tmp_path) == ["folder"]


@pytest.mark.parametrize("has_gpu", [False, True])
def test_the_triton_file_is_for_the_gpu_if_there_is_one(tmp_path, monkeypatch, has_gpu):
    monkeypatch.setattr(_graph, "gpu_count", lambda: int(has_gpu))
    serialize_dali_triton_pipeline(tmp_path / "model.dali", CONFIG_DATA, CONFIG_FEATURES | {"frame_splicing": 2})
    # A device's name comes after its length.
    assert (b"\x03gpu" in (tmp_path / "model.dali").read_bytes()) == has_gpu


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_the_graph_for_a_gpu_is_defined_without_one(build, device):
    with warnings.catch_warnings(action="error"):
        everything = {"speed_perturbation": SPEED, "spec_augment": MASKS, "dither": 1e-5, "frame_splicing": 2}
        pipeline = build(CLIPS, True, device_id=0, device_type=device, **everything)
        with pipeline:
            outputs = pipeline.define_graph()
    assert [output.device for output in outputs] == ["gpu"] * 3


@pytest.mark.parametrize("start", [lambda pipeline: pipeline.build(), run, lambda pipeline: pipeline.schedule_run()])
@pytest.mark.parametrize(("count", "kind", "message"), [(0, BackendError, "no GPU"), (2, ArgumentError, "sees 2 GPU")])
def test_a_gpu_that_is_not_there(build, monkeypatch, start, count, kind, message):
    monkeypatch.setattr(_graph, "gpu_count", lambda: count)
    with pytest.raises(kind, match=f"device_id is 2, but .*{message}"):
        start(build(CLIPS, device_id=2, device_type="gpu"))


@pytest.mark.gpu
@pytest.mark.skipif(not _graph.gpu_count(), reason="there is no GPU")
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_on_a_gpu(build, tmp_path, device):
    clips = [*CLIPS, babble(1), np.zeros(5000, np.float32)]
    pipeline = build(clips, device_id=0, device_type=device, frame_splicing=2)
    assert {type(output).__name__ for output in pipeline.run()} == {"TensorListGPU"}
    features, _, shapes = run(pipeline)
    assert_features(features, shapes, clips, frame_splicing=2)

    masks = {"time_masks": 1, "min_time": 3, "max_time": 5}
    features, _, shapes = run(build(CLIPS, True, device_id=0, device_type=device, spec_augment=masks, dither=1e-5))
    assert all(not clip[:, :count].any(axis=0).all() for clip, count in zip(features, shapes[:, 1], strict=True))

    serialize_dali_triton_pipeline(tmp_path / "model.dali", CONFIG_DATA, CONFIG_FEATURES, device)
    assert_features(*serve(tmp_path / "model.dali", clips, device_id=0), clips)


@pytest.mark.parametrize(
    ("lines", "kind", "message"),
    [
        ("0.wav 0\ngone.wav 1\n", NotFoundError, r"gone\.wav: no such file"),
        ("empty.wav 0\n", DataError, r"empty\.wav: the file is empty"),
        ("\ufeff0.wav 0\n", NotFoundError, "byte order mark"),
        ("0.wav 0\nno label\n", DataError, r"files\.txt:2: the line is not"),
        ('[{"files": []}]', DataError, r"files\.txt:1: .*SpeechLoader"),
        ("", DataError, r"files\.txt: DALI finds no clips"),
    ],
)
def test_what_the_reader_refuses_is_explained(tmp_path, lines, kind, message):
    files = write_clips(tmp_path, CLIPS[:1])
    files.write_text(lines, "utf-8")
    (tmp_path / "empty.wav").touch()
    with pytest.raises(kind, match=message):
        DaliPipeline.from_config(False, None, 2, tmp_path, files, CONFIG_DATA, CONFIG_FEATURES, "cpu").run()


def test_a_pipeline_that_outlives_the_modules_ends_quietly():
    code = """
        import sys, weakref
        from stoker.audio._graph import Pipeline
        sys.kept = weakref, Pipeline(batch_size=1, num_threads=1, device_id=None)
    """
    assert run_python(code) == ""
