"""Pretrained models transcribe the clips from stoker's batches, and from Transformers' own processors."""

import argparse

import soundfile
import torch
from transformers import AutoProcessor, Wav2Vec2ForCTC, WhisperForConditionalGeneration

import stoker
from machine import describe_machine
from real_data import add_clips, files_in
from report import beside_goal, table
from stoker.audio import FrontEnd, Waveform, WhisperLogMel


@torch.inference_mode()
def compare(name: str, features: FrontEnd, paths: list[str]) -> list[object]:
    is_whisper, processor = isinstance(features, WhisperLogMel), AutoProcessor.from_pretrained(name)
    model = (WhisperForConditionalGeneration if is_whisper else Wav2Vec2ForCTC).from_pretrained(name).eval()

    def transcribe(inputs: torch.Tensor) -> list[str]:
        tokens = model.generate(inputs, language="en") if is_whisper else model(inputs).logits.argmax(-1)
        return processor.batch_decode(tokens, skip_special_tokens=is_whisper)

    data, same, words, gap = stoker.scan({"audio": paths}, columns={"text": None}), 0, 0, 0.0
    for batch in stoker.SpeechLoader(data, batch_size=4, features=features, bucket=True).to_torch():
        clips = [soundfile.read(paths[index], dtype="float32")[0] for index in batch["indices"]]
        options = {} if is_whisper else {"padding": True, "return_attention_mask": True}
        given = processor.feature_extractor(clips, sampling_rate=16000, return_tensors="pt", **options)
        theirs = given["input_features" if is_whisper else "input_values"]
        gap = max(gap, float((theirs - batch["features"]).abs().max()))
        for ours, expected in zip(transcribe(batch["features"]), transcribe(theirs), strict=True):
            same, words = same + (ours == expected), words + len(expected.split())
    return [f"`{name}`", f"{gap:.0e}", words, *beside_goal(same, len(paths))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_clips(parser)
    paths = list(map(str, files_in(parser.parse_args().clips, ".flac")))
    models = {"openai/whisper-tiny": WhisperLogMel(), "facebook/wav2vec2-base-960h": Waveform(normalize=True)}
    rows = [compare(name, features, paths) for name, features in models.items()]
    print(describe_machine("transformers"))
    table(["Model", "Largest difference of the inputs", "Words", "Clips with the same transcript", "Goal"], rows)


if __name__ == "__main__":
    main()
