"""Untrained models of Transformers with the real architectures, saved where `from_pretrained` finds them."""

import transformers

_SIZES = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
_HEADS = {"encoder_attention_heads": 1, "decoder_attention_heads": 1}


def save_whisper(folder):
    marks = ["<|endoftext|>", "<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    vocabulary = {token: number for number, token in enumerate([*marks, *"wordĠ0123456789"])}
    tokenizer = transformers.WhisperTokenizer(vocabulary, [], pad_token=marks[0], extra_special_tokens=marks[1:])
    ids = {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0, "decoder_start_token_id": 1}
    config = transformers.WhisperConfig(
        vocab_size=len(vocabulary), begin_suppress_tokens=None, d_model=12, **_SIZES, **ids, **_HEADS
    )
    for part in (tokenizer, transformers.WhisperForConditionalGeneration(config)):
        part.save_pretrained(folder)


def save_detr(folder):
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
    config = transformers.DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=4, num_labels=91, **_SIZES, **_HEADS
    )
    transformers.DetrForObjectDetection(config).save_pretrained(folder)
