"""Adapts an encoder to a city's way of writing by BERT's own fill-in-the-blank task, with no labels."""

from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor

from models.model import Ids
from models.networks.packing import pad
from models.text.tokens import Vocabulary
from schemas.message import Message
from schemas.translatable import translatable
from training.job import Job
from training.neural.encoders import open_checkpoint, open_tokenizer
from training.neural.loop import Schedule, fit_network, has_bf16
from training.progress import chunks

_MASKED = 0.15
_PASSAGE = 128
_PASSAGES_PER_MESSAGE = 4  # so that a few very long messages do not take all the time
_IGNORED = -100


def adapt_encoder(
    name: str, vocabulary: Vocabulary, epochs: int, job: Job, out: Path, scratch: Path
) -> dict[str, object]:
    """Write the adapted encoder to `out`, as a folder that opens like any other."""
    device = torch.device(job.hardware.name)
    torch.manual_seed(job.recipe.seed)
    network = open_checkpoint(name, transformers.AutoModelForMaskedLM)[0].to(device)
    tokenizer = open_tokenizer(name)
    passages = _passages(vocabulary, job.texts)

    def loss(rows: list[int]) -> Tensor:
        ids, real = pad([passages[row] for row in rows], device)
        words = real & (ids != vocabulary.markers.start) & (ids != vocabulary.markers.end)
        draw = torch.rand(ids.shape, device=device).masked_fill(~words, 1)
        hidden = (draw < _MASKED) | (draw == draw.min())  # never none, whose loss is not a number
        # Of the hidden words, 80% become [MASK], 10% another word, and 10% stay.
        shown = torch.where(draw < 0.9 * _MASKED, torch.randint_like(ids, len(tokenizer)), ids)
        shown = shown.masked_fill(draw < 0.8 * _MASKED, tokenizer.mask_token_id)
        return network(shown, attention_mask=real, labels=ids.masked_fill(~hidden, _IGNORED)).loss

    schedule = Schedule(epochs, 128 if device.type == "cuda" else 16, 1e-4, job.recipe.seed, has_bf16(device))
    lengths = [len(passage) for passage in passages]
    step = translatable("masked_language", "Masked language")
    fit_network(step, network, loss, lengths, schedule, scratch / "checkpoint.safetensors")
    network.save_pretrained(out)
    tokenizer.save_pretrained(out)
    return {"masked_language_passages": len(passages), "masked_language_epochs": epochs}


def _passages(vocabulary: Vocabulary, messages: Sequence[Message]) -> list[Ids]:
    room = _PASSAGE - 2
    passages = []
    for chunk in chunks(messages, 1024):
        for tokens in vocabulary.tokenize([f"{message.title} {message.text.strip()}" for message in chunk]):
            ids = tokens.ids[: room * _PASSAGES_PER_MESSAGE]
            passages += [vocabulary.join([ids[at : at + room]], _PASSAGE) for at in range(0, len(ids), room)]
    return passages
