"""Clips, WAV files and Jasper configs for the tests that run DALI."""

import struct

import numpy as np

CONFIG_DATA = {"sample_rate": 16000, "max_duration": 16.7, "trim_silence": True, "speed_perturbation": None}
CONFIG_FEATURES = {
    "window_size": 0.02,
    "window_stride": 0.01,
    "n_filt": 64,
    "n_fft": 512,
    "frame_splicing": 1,
    "dither": 0.0,
    "pad_align": 16,
    "pad_to_max_duration": False,
    "spec_augment": None,
    "cutout_augment": None,
}


def babble(count, seed=0):
    """Noise that swells and fades, so that every row of its features varies."""
    rng = np.random.default_rng(seed)
    loudness = np.interp(np.arange(count), np.linspace(0, count, 12), 10 ** rng.uniform(-2, -0.7, 12))
    return (rng.standard_normal(count) * loudness).astype(np.float32)


def float_wav(samples, rate=16000):
    data = np.asarray(samples, "<f4").tobytes()
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 3, 1, rate, rate * 4, 4, 32)
    return (
        b"RIFF" + struct.pack("<I", 36 + len(data)) + b"WAVE" + layout + b"data" + struct.pack("<I", len(data)) + data
    )


def write_clips(folder, clips, rate=16000):
    """Gives a DALI file list, in which clip n is `n.wav` and has the label n."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, clip in enumerate(clips):
        (folder / f"{number}.wav").write_bytes(float_wav(clip, rate))
    (folder / "files.txt").write_text("".join(f"{number}.wav {number}\n" for number in range(len(clips))))
    return folder / "files.txt"
