"""The front ends other than Jasper's, and strategies for their options."""

from functools import partial

from hypothesis import strategies as st

from stoker.audio import KaldiFbank, LogMel, NemoLogMel, Waveform, WhisperLogMel

ALL = {
    "Whisper": WhisperLogMel,
    "Kaldi": KaldiFbank,
    "Kaldi as in Lhotse": partial(KaldiFbank, 23, snip_edges=False, high_freq=-400, scale=1, mean=-3, std=2),
    "Kaldi as in WeSpeaker": partial(KaldiFbank, window_type="hamming", subtract_mean=True),
    "NeMo": NemoLogMel,
    "a waveform": Waveform,
    "a normalised waveform": partial(Waveform, True),
    "raw log-mels": partial(LogMel, normalize=False),
}
kaldi_options = st.fixed_dictionaries(
    {
        "n_mels": st.sampled_from([80, 23, 1]),
        "frame_length": st.sampled_from([25, 20, 31.25, 25.07, 50]),
        "frame_shift": st.sampled_from([10, 7.2, 40]),
        "dither": st.sampled_from([0, 100]),
        "preemphasis_coefficient": st.sampled_from([0.97, 0]),
        "window_type": st.sampled_from(["povey", "hamming", "hanning", "blackman", "rectangular"]),
        "high_freq": st.sampled_from([0, -400, 6000]),
        **dict.fromkeys(["remove_dc_offset", "round_to_power_of_two", "snip_edges", "subtract_mean"], st.booleans()),
    }
)
nemo_options = st.fixed_dictionaries(
    {
        "n_mels": st.sampled_from([80, 128]),
        "window_size": st.sampled_from([0.025, 0.02, 0.02007]),
        "window_stride": st.sampled_from([0.01, 0.04]),
        "n_fft": st.sampled_from([512, 400, 441]),
        "dither": st.sampled_from([0, 0.01]),
        "normalize": st.booleans(),
    }
)
