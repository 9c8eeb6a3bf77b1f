"""Log-mel features and detection batches on a GPU."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import front_ends
import shim
import stoker
from clips import babble, write_clips
from stoker.audio import LogMel
from stoker.errors import ArgumentError, DataError
from support import small_loader, small_voc

OPTIONS = st.fixed_dictionaries(
    {
        "n_fft": st.sampled_from([512, 512, 441]),
        "n_filt": st.sampled_from([64, 13]),
        "window_stride": st.sampled_from([0.01, 0.03]),
        "dither": st.sampled_from([0, 1e-3]),
        "silence_threshold": st.sampled_from([None, -40]),
        "frame_splicing": st.sampled_from([1, 3]),
        "pad_align": st.sampled_from([1, 16]),
    }
)


def assert_close(features, expected):
    assert (features.shape, features.dtype) == (expected.shape, np.float32)
    assert np.abs(features - expected).max() <= 0.02
    assert np.abs(features - expected).mean() <= 2e-5


@settings(max_examples=12)
@given(OPTIONS, st.lists(st.integers(2000, 5000), min_size=1, max_size=2))
def test_log_mel_is_the_references(cupy, options, counts):
    clips = [np.pad(babble(count, seed), (3000 * seed, 0)) for seed, count in enumerate(counts)]
    (features, lengths), expected = (LogMel(backend=name, seed=1, **options)(clips) for name in ("cuda", "reference"))
    assert lengths.tolist() == expected[1].tolist()
    assert_close(features, expected[0])


@pytest.mark.parametrize("name", front_ends.ALL)
def test_the_other_front_ends_are_the_cpus(cupy, name, tmp_path):
    files = write_clips(tmp_path, [babble(1500 + 700 * seed, seed) for seed in range(2)])
    masks = {"freq_masks": 1, "max_freq": 9, "time_masks": 1, "max_time": 0.3, "time_warp": 1}
    options = {"speed_perturbation": {"min_rate": 0.9, "max_rate": 1.1}} | {
        "spec_augment": None if "waveform" in name else masks
    }
    [batch], [expected] = (
        stoker.SpeechLoader(
            files, batch_size=2, features=front_ends.ALL[name](device=own), train=True, seed=0, **options
        )
        for own in ("cuda", None)
    )
    assert batch["lengths"].tolist() == expected["lengths"].tolist()
    assert_close(batch["features"].get(), expected["features"])


def test_short_and_silent_clips(cupy):
    clips = [babble(1), babble(2), babble(319), np.zeros(900, np.float32)]
    assert_close(LogMel(backend="cuda")(clips)[0], LogMel()(clips)[0])


def test_clips_and_features_stay_on_the_gpu(cupy):
    clip = babble(2000)
    for features in (LogMel(backend="cuda")(cupy.asarray(clip)), LogMel(device="cuda")(clip)):
        assert isinstance(features, cupy.ndarray)
        assert_close(features.get(), LogMel()(clip))
    with pytest.raises(DataError, match="clip 1: samples must be finite"):
        LogMel(backend="cuda")([cupy.asarray(clip), cupy.asarray(np.float32([np.nan, 0]))])
    with pytest.raises(ArgumentError, match="is on a GPU"):
        LogMel()(cupy.asarray(clip))
    with pytest.raises(ArgumentError, match="n_fft of at most"):
        LogMel(backend="cuda", n_fft=8192)


def test_the_speech_loader_draws_alike(cupy, tmp_path):
    files = write_clips(tmp_path, [np.pad(babble(3000 + 500 * seed, seed), 2500) for seed in range(3)])
    options = {
        "speed_perturbation": {"min_rate": 0.9, "max_rate": 1.1},
        "spec_augment": {"freq_masks": 1, "max_freq": 9, "time_masks": 2, "max_time": 9},
        "cutout_augment": {"masks": 1, "max_freq": 9, "max_time": 9},
    }
    features = (LogMel(dither=1e-3, silence_threshold=-40, device=device) for device in ("cuda", None))
    loaders = [
        stoker.SpeechLoader(None, files, batch_size=2, features=own, train=True, seed=0, **options) for own in features
    ]
    for batch, expected in zip(*loaders, strict=True):
        assert_close(batch["features"].get(), expected["features"])


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("colours", [{"fill": (9, 99, 199)}, {"fill": 9, "channels": 1}], ids=["rgb", "grey"])
def test_detection_batches_have_the_cpus_bits(cupy, tmp_path, dtype, channels_last, colours):
    annotations = stoker.detection.scan(small_voc(tmp_path, 10))
    options = {"dtype": dtype, "channels_last": channels_last, **colours}
    loader = pickle.loads(pickle.dumps(small_loader(annotations, device="cuda", **options)))
    # All are held until the end, so none may have been overwritten.
    for batch, expected in zip(list(loader), small_loader(annotations, **options), strict=True):
        images = batch["images"].get()
        assert (images.shape, images.dtype) == (expected["images"].shape, dtype)
        assert images.tobytes() == expected["images"].tobytes()
        assert batch["boxes"][0].tolist() == expected["boxes"][0].tolist()
    assert "upload" in loader.stats()["stage_seconds"]


@pytest.mark.parametrize(("dtype", "channels_last"), [("float32", False), ("float16", True), ("uint8", False)])
@pytest.mark.parametrize(
    "fit",
    [
        {"fit": "pad", "size": None, "size_multiple": 3},
        {"fit": "top-left", "size": [(20, 40), (33, 16)]},
        {"fit": "top-left", "mosaic": 0.5, "mixup": 0.5},
        {"fit": "stretch", "size": [16, 20, 24]},
    ],
    ids=str,
)
def test_every_fit_has_the_cpus_bits(cupy, tmp_path, fit, dtype, channels_last):
    annotations, options = stoker.scan(small_voc(tmp_path, 10)), fit | {"dtype": dtype, "channels_last": channels_last}
    batches = list(small_loader(annotations, device="cuda", **options))
    for batch, expected in zip(batches, small_loader(annotations, **options), strict=True):
        assert batch.keys() == expected.keys()
        for key in batch.keys() & {"images", "pixel_mask"}:
            assert (batch[key].shape, batch[key].get().tobytes()) == (expected[key].shape, expected[key].tobytes())


def test_rcnn_s_images_of_several_sizes_have_the_cpus_bits(fake_cupy, tmp_path):
    pytest.importorskip("torch")
    data = stoker.scan(small_voc(tmp_path, 10))
    ours, plain = (stoker.recipes.rcnn(data, batch_size=10, seed=0, device=device) for device in ("cuda", None))
    ((images, _),), ((expected, _),) = ours, plain
    assert [image.tolist() for image in images] == [image.tolist() for image in expected]
    assert sorted(buffer.size for buffer in shim.state.pinned) == sorted(image.numel() for image in images)


def test_bytes_are_sent_and_pinned_memory_is_held_until_its_event(fake_cupy, tmp_path):
    loader = small_loader(stoker.detection.scan(small_voc(tmp_path, 30)), batch_size=2, device="cuda:1")
    for number, batch in enumerate(loader, 1):
        assert batch["images"].device.id == 1
        assert len(loader._uploader._pending) == min(number, 8)
    assert {buffer.size for buffer in shim.state.pinned} == {2 * 20 * 24 * 3}
    events = [event for event, *_ in loader._uploader._pending]
    del loader
    assert all(event.done for event in events)
    with pytest.raises(ArgumentError, match="no device cuda:2"):
        small_loader(stoker.detection.scan(tmp_path), device="cuda:2")


def test_cuda_means_the_gpu_that_is_current_when_an_epoch_starts(fake_cupy, tmp_path):
    loader = small_loader(stoker.detection.scan(small_voc(tmp_path, 2)), device="cuda")
    with shim.Device(1):
        assert next(iter(loader))["images"].device.id == 1
    assert next(iter(loader))["images"].device.id == 0


def test_loaders_share_one_side_stream_for_each_gpu(fake_cupy, tmp_path):
    annotations, streams = stoker.detection.scan(small_voc(tmp_path, 2)), []
    for device in ("cuda:0", "cuda:0", "cuda:1"):
        list(loader := small_loader(annotations, device=device))
        streams.append(loader._uploader._side)
    assert streams[0] is streams[1] is not streams[2]
