"""Fine-tunes Whisper under Hugging Face's `Seq2SeqTrainer`, and resumes from the last checkpoint if there is one.

python examples/whisper.py LibriSpeech/train-clean-100 --output whisper-tuned --steps 1000
"""

import argparse
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from transformers import AutoTokenizer, Seq2SeqTrainer, Seq2SeqTrainingArguments, WhisperForConditionalGeneration

import stoker
from stoker.audio import WhisperLogMel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="any speech data with transcripts")
    parser.add_argument("--model", default="openai/whisper-tiny", help="a name on the hub, or a folder")
    parser.add_argument("--language", default="en")
    parser.add_argument("--output", type=Path, default=Path("whisper-tuned"))
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--learning-rate", type=float, default=1e-5)
    options = parser.parse_args()

    model = WhisperForConditionalGeneration.from_pretrained(options.model)
    tokenizer = AutoTokenizer.from_pretrained(options.model, language=options.language, task="transcribe")
    features = WhisperLogMel(model.config.num_mel_bins)
    masks = {"time_masks": 2, "max_time": 0.05, "freq_masks": 2, "max_freq": 10}
    training, validation = stoker.scan(options.data).split(0.1)

    def collate(batch: dict) -> dict[str, torch.Tensor]:
        tokens = tokenizer(batch["texts"], padding=True, return_tensors="pt")
        # The model puts the first token back itself, and the loss passes over -100.
        labels = tokens.input_ids.masked_fill(tokens.attention_mask == 0, -100)[:, 1:]
        return {"input_features": batch["features"], "labels": labels}

    def batches(data: stoker.audio.Manifest, **settings: object) -> DataLoader:
        # Whisper hears 30 s. Where a corpus states no durations, a longer clip would get a stand-in, also in the loss.
        loader = stoker.SpeechLoader(
            data, batch_size=options.batch_size, features=features, max_duration=30, **settings
        )
        return loader.to_torch(collate)

    class Trainer(Seq2SeqTrainer):
        def get_train_dataloader(self) -> DataLoader:
            return self.accelerator.prepare(batches(training, train=True, spec_augment=masks))

        def get_eval_dataloader(self, eval_dataset: object = None) -> DataLoader:
            return self.accelerator.prepare(batches(validation))

    arguments = Seq2SeqTrainingArguments(
        str(options.output),
        max_steps=options.steps,
        learning_rate=options.learning_rate,
        per_device_train_batch_size=options.batch_size,
        per_device_eval_batch_size=options.batch_size,
        prediction_loss_only=True,
        report_to=[],
    )
    trainer = Trainer(model, arguments, processing_class=tokenizer)
    before = trainer.evaluate()["eval_loss"]
    trainer.train(resume_from_checkpoint=any(options.output.glob("checkpoint-*")))
    print(f"validation loss {before:.3f} -> {trainer.evaluate()['eval_loss']:.3f}")
    trainer.save_model()


if __name__ == "__main__":
    main()
