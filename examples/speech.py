"""Trains a small CTC model that spells what it hears, and resumes from its checkpoint if there is one.

python examples/speech.py [MANIFEST_OR_PACK] --steps 200 --checkpoint speech.pt
"""

import argparse
import json
import tempfile
import wave
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from training import add_training_options, train

import stoker
from stoker.audio import LogMel

RATE, PITCHES = 16000, {"a": 300, "b": 700, "c": 1500, "d": 3100}


def write_tunes(folder: Path) -> Path:
    """Clips in which each letter is a tone, with their NeMo manifest."""
    rng, lines, times = np.random.default_rng(0), [], np.arange(RATE // 8) / RATE
    for number in range(64):
        text = "".join(rng.choice(list(PITCHES), rng.integers(3, 8)))
        tune = np.concatenate([np.hanning(len(times)) * np.sin(2 * np.pi * PITCHES[letter] * times) for letter in text])
        with wave.open(str(folder / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((9000 * tune + rng.normal(0, 200, len(tune))).astype("<i2").tobytes())
        lines.append(json.dumps({"audio_filepath": f"{number}.wav", "duration": len(tune) / RATE, "text": text}))
    (folder / "tunes.jsonl").write_text("\n".join(lines))
    return folder / "tunes.jsonl"


def make_model(rows: int, letters: int) -> nn.Module:
    """For each column it gives a score for the blank, and for each letter."""
    layers = [nn.Conv1d(rows, 64, 5, padding=2), nn.ReLU(), nn.Conv1d(64, 64, 5, padding=2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv1d(64, 1 + letters, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", nargs="?", help="one with transcripts; without it, clips of tones are made")
    add_training_options(parser, "speech.pt")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        loader = stoker.SpeechLoader(
            None,
            options.manifest or write_tunes(Path(folder)),
            batch_size=8,
            features=LogMel(dither=1e-5, frame_splicing=2),
            train=True,
            bucket=True,
            speed_perturbation={"min_rate": 0.9, "max_rate": 1.1},
            spec_augment={"freq_masks": 1, "max_freq": 6},
            seed=0,
        )
        if not (letters := sorted(set("".join(loader.transcripts)))):
            parser.error("the manifest has no transcripts")

        def loss_of(model: nn.Module, batch: Any) -> torch.Tensor:
            scores = model(torch.from_dlpack(batch["features"])).permute(2, 0, 1).log_softmax(2)
            texts = [loader.transcripts[label] for label in batch["labels"]]
            targets = torch.tensor([1 + letters.index(letter) for letter in "".join(texts)])
            return nn.functional.ctc_loss(
                scores, targets, batch["lengths"].tolist(), list(map(len, texts)), zero_infinity=True
            )

        torch.manual_seed(0)
        train(make_model(128, len(letters)), loader, loss_of, options)


if __name__ == "__main__":
    main()
