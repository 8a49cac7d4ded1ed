"""BERT-512 in fp16 with nothing around it: no Kafka, and the texts tokenised beforehand."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor

from benchmarks.baseline_models import TOKENS, text_of
from models.model import Ids
from models.networks.packing import pack, pad
from models.runtimes.plain import by_token_budget
from schemas.message import Message

Forward = Callable[[list[Ids]], Tensor]

BUDGETS = (8192, 32_768, 131_072)  # tokens in a batch; the fastest counts


class Bert512:
    def __init__(self, checkpoint: Path, device: str) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(checkpoint, dtype="float16")
        self._model, self._device = model.to(device).eval(), torch.device(device)
        self._after_attention = torch.compile(_after_attention, dynamic=True)

    def padded(self, sequences: list[Ids]) -> Tensor:
        return self._model(*pad(sequences, self._device)).logits

    def unpadded(self, sequences: list[Ids]) -> Tensor:
        (ids, layout), bert = pack(sequences, self._device), self._model.bert
        (hidden,) = bert.embeddings(ids[None], torch.zeros_like(ids)[None], layout.positions[None])
        for layer in bert.encoder.layer:
            own = layer.attention.self
            heads = (own.num_attention_heads, -1)
            query, key, value = (part(hidden).unflatten(1, heads) for part in (own.query, own.key, own.value))
            hidden = self._after_attention(layer, layout.attend(query, key, value, False).flatten(1), hidden)
        return self._model.classifier(bert.pooler(layout.first_tokens(hidden)[:, None]))

    def labels(self, forward: Forward, messages: Sequence[Message]) -> list[str]:
        numbers = _classify(forward, self._tokenise(messages), BUDGETS[0])
        return [self._model.config.id2label[number] for number in numbers.tolist()]

    def rate(self, forward: Forward, messages: Sequence[Message]) -> float:
        sequences, seconds = self._tokenise(messages), []
        for budget in BUDGETS * 2:  # the first round compiles
            started = time.perf_counter()
            _classify(forward, sequences, budget)
            seconds.append(time.perf_counter() - started)
        return len(messages) / min(seconds)

    def _tokenise(self, messages: Sequence[Message]) -> list[Ids]:
        return [np.array(ids) for ids in self._tokenizer([*map(text_of, messages)], **TOKENS).input_ids]


def _after_attention(layer: torch.nn.Module, attended: Tensor, hidden: Tensor) -> Tensor:
    return layer.feed_forward_chunk(layer.attention.output(attended, hidden))


@torch.inference_mode()
def _classify(forward: Forward, sequences: list[Ids], budget: int) -> np.ndarray:
    """In batches sorted by length, with one wait for the device at the end."""
    batches = list(by_token_budget([*map(len, sequences)], budget))
    logits = torch.cat([forward([sequences[row] for row in rows]) for rows in batches])
    return logits.argmax(1).cpu().numpy()[np.concatenate(batches).argsort()]
