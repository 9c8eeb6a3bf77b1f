"""The same clips in each layout of speech corpora. Clip n says `words(n)`, and its speaker is `speaker(n)`."""

import gzip
import json

import soundfile

from clips import babble

RATE = 16000
VOICE_HEADER = "client_id\tpath\tsentence\tup_votes\tdown_votes\tage\tlocale\tsegment"


def sound(number):
    return babble(1600 + 160 * (7 * number % 23), number)


def seconds(number):
    return len(sound(number)) / RATE


def words(number):
    return f"IT'S CLIP {number} À L'ÉTÉ"


def speaker(number):
    return str(100 + number // 4)


def name(number):
    return f"{speaker(number)}-7-{number:04}"


def write_sound(file, samples):
    file.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, samples, RATE, "PCM_16")
    return file


def write_lines(file, lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    content = "".join(f"{line}\n" for line in lines).encode()
    file.write_bytes(gzip.compress(content) if file.suffix == ".gz" else content)
    return file


def librispeech(folder, count):
    for own in {speaker(number) for number in range(count)}:
        numbers = [number for number in range(count) if speaker(number) == own]
        for number in numbers:
            write_sound(folder / own / "7" / f"{name(number)}.flac", sound(number))
        write_lines(folder / own / "7" / f"{own}-7.trans.txt", [f"{name(n)} {words(n)}" for n in numbers])
    return folder


def common_voice(folder, count):
    """The clips are lossless, so that they can be compared."""
    files = [write_sound(folder / "clips" / f"{name(n)}.flac", sound(n)).name for n in range(count)]
    durations = [f"{file}\t{seconds(n) * 1000:.0f}" for n, file in enumerate(files)]
    write_lines(folder / "clip_durations.tsv", ["clip\tduration[ms]", *reversed(durations)])
    rows = [f"{speaker(n)}\t{file}\t{words(n)}\t2\t0\t\tfr\t" for n, file in enumerate(files)]
    return write_lines(folder / "train.tsv", [VOICE_HEADER, *rows])


def kaldi(folder, count):
    """As in a recipe, the paths start two folders above the lists."""
    data, numbers = folder / "data" / "train", range(count)
    for number in numbers:
        write_sound(folder / "audio" / f"{number:02}.flac", sound(number))
    write_lines(data / "wav.scp", [f"rec{n} flac -c -d -s audio/{n:02}.flac |" for n in numbers])
    write_lines(data / "segments", [f"{name(n)} rec{n} 0.0 {seconds(n)}" for n in numbers])
    write_lines(data / "text", [f"{name(n)} {words(n)}" for n in reversed(numbers)])
    write_lines(data / "utt2spk", [f"{name(n)} {speaker(n)}" for n in numbers])
    return data


def cut(number, file):
    """What Lhotse writes for a whole recording. Importing it takes seconds, so only some tests do."""
    span = {"start": 0, "duration": seconds(number), "channel": 0}
    supervision = {"id": "s", "recording_id": "r", **span, "text": words(number), "speaker": speaker(number)}
    recording = {
        "id": "r",
        "sources": [{"type": "file", "channels": [0], "source": str(file)}],
        "sampling_rate": RATE,
        "num_samples": len(sound(number)),
        "duration": seconds(number),
    }
    return {"id": name(number), **span, "supervisions": [supervision], "recording": recording, "type": "MonoCut"}


def lhotse(folder, count):
    files = [write_sound(folder / "audio" / f"{n:02}.flac", sound(n)).relative_to(folder) for n in range(count)]
    lines = [json.dumps(cut(number, file), ensure_ascii=False) for number, file in enumerate(files)]
    return write_lines(folder / "manifests" / "cuts_train.jsonl.gz", lines)


LAYOUTS = {"librispeech": librispeech, "common_voice": common_voice, "kaldi": kaldi, "lhotse": lhotse}
