"""Teaches the pointer-generator to write a message's title from its body."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from models.model import Ids
from models.networks import save_network
from models.networks.bert import BertClassifier, Embeddings, EmbeddingShape
from models.networks.packing import pad
from models.networks.pointer_generator import PointerGenerator, PointerShape
from models.runtimes.plain import summarise
from models.text.tokens import Markers, Vocabulary
from schemas.message import Message
from schemas.recipe import SummariserSettings
from schemas.translatable import translatable
from training.job import Job
from training.neural.export import export_summariser
from training.neural.loop import Schedule, fit_network
from training.progress import chunks

log = logging.getLogger(__name__)

MEMORISED = 0.1  # how far ROUGE-1 on its own training titles may exceed ROUGE-1 on others
_SCORED_ROWS = 256
_GENERATED_WORDS = 4_000
_ENOUGH_TITLES_SEEN = 50_000  # over all epochs, so that more titles need fewer of them


class Pair(NamedTuple):
    body: Ids
    title: Ids


def titled_pairs(
    vocabulary: Vocabulary, messages: Sequence[Message], settings: SummariserSettings
) -> list[Pair]:
    pairs = []
    for chunk in chunks(messages, 1024):
        bodies = vocabulary.tokenize([message.text for message in chunk])
        titles = vocabulary.tokenize([message.title for message in chunk])
        pairs += [
            Pair(body.ids[: settings.source_tokens], title.ids)
            for body, title in zip(bodies, titles, strict=True)
            if len(body.ids) and len(title.ids)
        ]
    return pairs


def rouge_1(summary: Ids, title: Ids) -> float:
    shared = (Counter(summary.tolist()) & Counter(title.tolist())).total()
    return 2 * shared / (len(summary) + len(title))


def fit_summariser(
    encoder: BertClassifier,
    markers: Markers,
    pairs: Sequence[Pair],
    held_out: Sequence[Pair],
    settings: SummariserSettings,
    job: Job,
    folder: Path,
    scratch: Path,
) -> dict[str, object]:
    device = torch.device(job.hardware.name)
    network = _new_network(encoder, markers, pairs, settings, job.recipe.seed).to(device)
    targets = [np.append(pair.title, markers.end)[: settings.summary_tokens] for pair in pairs]

    def loss(rows: list[int]) -> Tensor:
        bodies, titles = [pairs[row].body for row in rows], [targets[row] for row in rows]
        return network.loss(*pad(bodies, device), *pad(titles, device))

    def rouge(scored: Sequence[Pair]) -> float:
        sample = scored[:: len(scored) // _SCORED_ROWS + 1]
        written = summarise(network, [pair.body for pair in sample])
        summaries = [each.until(markers.end).ids for each in written]
        return float(np.mean([rouge_1(ids, pair.title) for ids, pair in zip(summaries, sample, strict=True)]))

    def memorising() -> bool:
        # BERT would learn to trust summaries far better than any that it will be served.
        stop = bool(held_out) and rouge(pairs) - rouge(held_out) > MEMORISED
        if stop:
            log.info("The summariser has begun to memorise its titles, so its training stops here")
        return stop

    epochs = min(settings.epochs, math.ceil(_ENOUGH_TITLES_SEEN / len(pairs)))
    schedule = Schedule(epochs, settings.batch_size, settings.learning_rate, job.recipe.seed)
    lengths = [len(pair.body) for pair in pairs]
    checkpoint = scratch / "checkpoint.safetensors"
    step = translatable("summariser", "Summariser")
    fit_network(step, network, loss, lengths, schedule, checkpoint, stop_early=memorising)
    save_network(network, folder)
    export_summariser(folder)
    return {
        "titles": len(pairs),
        "rouge_1_fitting": rouge(pairs),
        "rouge_1_held_out": rouge(held_out) if held_out else None,
    }


def _new_network(
    encoder: BertClassifier, markers: Markers, pairs: Sequence[Pair], settings: SummariserSettings, seed: int
) -> PointerGenerator:
    counts = Counter(id for pair in pairs for id in set(pair.title.tolist()) if id != markers.unknown)
    words = [markers.end, *(id for id, count in counts.most_common(_GENERATED_WORDS) if count > 1)]
    embeddings, shape = encoder.embeddings, encoder.shape.embeddings
    if settings.embeddings == "word2vec":
        shape = replace(shape, width=settings.width)
        embeddings = _word2vec_embeddings(shape, pairs, seed)
    torch.manual_seed(seed)
    network = PointerGenerator(
        PointerShape(
            embeddings=shape,
            width=settings.width,
            generated_words=len(words),
            summary_tokens=settings.summary_tokens,
            start_id=markers.start,
            end_id=markers.end,
            copies=settings.copies,
        )
    )
    network.words.copy_(torch.tensor(words))
    network.embeddings.load_state_dict(embeddings.state_dict())
    return network


@torch.no_grad()
def _word2vec_embeddings(shape: EmbeddingShape, pairs: Sequence[Pair], seed: int) -> Embeddings:
    """The paper's Ptr4BERT-T ablation: vectors learnt from these messages alone, with no positions."""
    from gensim.models import Word2Vec

    sentences = [list(map(str, ids.tolist())) for pair in pairs for ids in pair]
    vectors = Word2Vec(sentences, vector_size=shape.width, min_count=1, workers=1, seed=seed).wv
    embeddings = Embeddings(shape)
    embeddings.positions.weight.zero_()
    embeddings.words.weight.zero_()[list(map(int, vectors.index_to_key))] = torch.tensor(vectors.vectors)
    return embeddings
