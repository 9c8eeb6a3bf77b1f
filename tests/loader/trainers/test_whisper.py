import runpy
import sys

from sounds import small_corpus
from support import TESTS


def test_the_example_fine_tunes_whisper(tmp_path, monkeypatch, capsys):
    """The model has Whisper's architecture and is tiny, so nothing is downloaded."""
    from transformers import WhisperConfig, WhisperForConditionalGeneration, WhisperTokenizer

    marks = ["<|endoftext|>", "<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    vocabulary = {token: number for number, token in enumerate([*marks, *"wordĠ0123456789"])}
    tokenizer = WhisperTokenizer(vocabulary, [], pad_token=marks[0], extra_special_tokens=marks[1:])
    sizes = {"d_model": 12, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    ids = {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0, "decoder_start_token_id": 1}
    heads = {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
    config = WhisperConfig(vocab_size=len(vocabulary), begin_suppress_tokens=None, **sizes, **ids, **heads)
    for part in (tokenizer, WhisperForConditionalGeneration(config)):
        part.save_pretrained(tmp_path / "model")
    options = ["--model", tmp_path / "model", "--output", tmp_path / "tuned", "--steps", 15, "--batch-size", 3]
    arguments = ["whisper.py", small_corpus(tmp_path / "data"), *options, "--learning-rate", 0.03]
    monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
    runpy.run_path(str(TESTS.parent / "examples/whisper.py"), run_name="__main__")
    before, after = map(float, capsys.readouterr().out.rpartition("validation loss ")[2].split()[:3:2])
    assert after < 0.85 * before
    assert (tmp_path / "tuned/model.safetensors").exists()
