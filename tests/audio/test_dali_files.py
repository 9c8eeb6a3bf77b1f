"""Files that DALI's own decoder would misread or refuse, in `DaliPipeline`."""

import numpy as np
import pytest

from clips import CONFIG_DATA, CONFIG_FEATURES
from sounds import sound_file, tone, voice
from stoker.audio import DaliPipeline, LogMel
from stoker.errors import DataError

PLAIN = sound_file(voice(8000))
MISREAD = {
    "aliased": sound_file(voice(22_050) + 0.3 * tone(12_000, 22_050, 44_100) * np.hanning(22_050), rate=44_100),
    "MP3": sound_file(voice(8000), "MP3"),
    "joined": PLAIN * 2,
    "chained": sound_file(voice(8000), "OGG") * 2,
}


def features_of(folder, *files):
    for number, content in enumerate(files):
        (folder / f"{number}.wav").write_bytes(content)
    (folder / "list").write_text("".join(f"{number}.wav 0\n" for number in range(len(files))))
    pipeline = DaliPipeline.from_config(
        False,
        device_id=None,
        device_type="cpu",
        batch_size=len(files),
        file_root=folder,
        file_list=folder / "list",
        config_data=CONFIG_DATA,
        config_features=CONFIG_FEATURES,
    )
    return np.array(pipeline.run()[0].as_array())


@pytest.mark.parametrize("name", MISREAD)
def test_the_features_are_those_of_what_load_gives(tmp_path, name):
    files = [PLAIN, MISREAD[name]]
    expected, _ = LogMel(silence_threshold=-60, pad_align=16)([LogMel().load(file) for file in files])
    np.testing.assert_allclose(features_of(tmp_path, *files), expected, atol=0.02)


def test_a_truncated_wav_is_named(tmp_path):
    with pytest.raises(DataError, match=r"1\.wav: it is truncated"):
        features_of(tmp_path, PLAIN, PLAIN[:9000])


def test_a_codec_that_only_dali_knows_is_still_read(tmp_path):
    assert features_of(tmp_path, sound_file(voice(8000), "WAV", "MS_ADPCM")).std() > 0.5
