"""The summariser of Li, Yin and Wang's Ptr4BERT (2022), section 3.3.

It is the pointer-generator of See, Liu and Manning (2017) on BERT's embeddings, projected to the
128 dimensions that section 4.4.3 found best. Where the paper is silent or differs:

- It names no training target. Ours is the message's own title, which needs no labels.
- It segments with jieba and drops stop words. We read BERT's tokens, so ids pass straight to BERT.
- Only tokens seen in titles can be generated. Any other, [UNK] included, can still be copied.
- Decoding is greedy, and never repeats a pair of tokens: coverage alone needs far more titles
  than a city has to stop loops.
"""

from typing import NamedTuple

import msgspec
import torch
from torch import Tensor, nn

from models.networks.bert import Embeddings, EmbeddingShape

COVERAGE_WEIGHT = 0.2


class PointerShape(msgspec.Struct, frozen=True, tag="pointer-generator", tag_field="kind"):
    embeddings: EmbeddingShape
    width: int
    generated_words: int
    summary_tokens: int
    start_id: int
    end_id: int
    copies: bool = True  # False is the paper's Seq4BERT ablation: no pointer and no coverage


class EncoderOutput(NamedTuple):
    states: Tensor  # h_i
    keys: Tensor  # W_h h_i
    mask: Tensor


class DecoderState(NamedTuple):
    hidden: Tensor  # s_t
    cell: Tensor
    context: Tensor  # h*_t
    coverage: Tensor  # c_t, the attention spent so far


class DecoderStep(NamedTuple):
    state: DecoderState
    attention: Tensor  # a_t
    generated: Tensor  # p_gen P_vocab
    copied: Tensor  # (1 - p_gen) a_t


class PointerGenerator(nn.Module):
    words: Tensor  # the id of each word that can be generated

    def __init__(self, shape: PointerShape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.register_buffer("words", torch.zeros(shape.generated_words, dtype=torch.int64))
        self.embeddings = Embeddings(shape.embeddings).requires_grad_(False)
        self.project = nn.Linear(shape.embeddings.width, width)
        self.dropout = nn.Dropout(0.2)
        self.forwards = nn.LSTM(width, width, batch_first=True)
        self.backwards = nn.LSTM(width, width, batch_first=True)
        self.bridge = nn.Linear(2 * width, 2 * width)
        self.decoder = nn.Linear(4 * width, 4 * width)  # an LSTM cell's gates: nn.LSTMCell cannot be exported
        self.key = nn.Linear(2 * width, width, bias=False)
        self.query = nn.Linear(width, width)
        self.covered = nn.Parameter(torch.zeros(width))
        self.score = nn.Linear(width, 1, bias=False)
        self.vocabulary = nn.Sequential(nn.Linear(3 * width, width), nn.Linear(width, shape.generated_words))
        self.gate = nn.Linear(4 * width, 1)

    def embed(self, ids: Tensor, start: int = 0) -> Tensor:
        positions = torch.arange(ids.shape[1], device=ids.device) + start
        return self.dropout(self.project(self.embeddings(ids, positions)))

    def encode(self, ids: Tensor, mask: Tensor) -> tuple[EncoderOutput, DecoderState]:
        embedded = self.embed(ids)
        # Each row is reversed within its own length, so that padding never reaches a real state.
        lengths = mask.sum(1, keepdim=True)
        reverse = (lengths - 1 - torch.arange(ids.shape[1], device=ids.device)).clamp(min=0)
        reverse = reverse.unsqueeze(2).expand_as(embedded)
        backwards = self.backwards(embedded.gather(1, reverse))[0].gather(1, reverse)
        states = torch.cat([self.forwards(embedded)[0], backwards], 2)
        mean = (states * mask.unsqueeze(2)).sum(1) / lengths
        hidden, cell = self.bridge(mean).tanh().split([self.shape.width] * 2, 1)
        coverage = torch.zeros_like(mask, dtype=states.dtype)
        return EncoderOutput(states, self.key(states), mask), DecoderState(hidden, cell, mean, coverage)

    def step(self, previous: Tensor, source: EncoderOutput, state: DecoderState) -> DecoderStep:
        gates = self.decoder(torch.cat([previous, state.context, state.hidden], 1))
        admit, keep, emit, candidate = gates.split([self.shape.width] * 4, 1)
        cell = keep.sigmoid() * state.cell + admit.sigmoid() * candidate.tanh()
        hidden = emit.sigmoid() * cell.tanh()
        features = source.keys + self.query(hidden).unsqueeze(1) + state.coverage.unsqueeze(2) * self.covered
        attention = self.score(features.tanh()).flatten(1).masked_fill(~source.mask, -1e9).softmax(1)
        context = (attention.unsqueeze(1) @ source.states).flatten(1)
        p_vocab = self.vocabulary(self.dropout(torch.cat([hidden, context], 1))).softmax(1)
        p_gen = self.gate(torch.cat([context, hidden, previous], 1)).sigmoid()
        if not self.shape.copies:
            state = DecoderState(hidden, cell, context, state.coverage)
            return DecoderStep(state, attention, p_vocab, 0 * attention)
        state = DecoderState(hidden, cell, context, state.coverage + attention)
        return DecoderStep(state, attention, p_gen * p_vocab, (1 - p_gen) * attention)

    def loss(self, ids: Tensor, mask: Tensor, title: Tensor, title_mask: Tensor) -> Tensor:
        """Negative log-likelihood per title token, plus the coverage penalty. A title ends in `end_id`."""
        source, state = self.encode(ids, mask)
        previous = self.embed(nn.functional.pad(title[:, :-1], (1, 0), value=self.shape.start_id))
        losses = []
        for embedded, target in zip(previous.unbind(1), title.split(1, dim=1), strict=True):
            step = self.step(embedded, source, state)
            p_generated = (step.generated * (self.words == target)).sum(1)
            p_target = p_generated + (step.copied * (ids == target)).sum(1)
            repeated = torch.minimum(step.attention, state.coverage).sum(1)
            losses.append(COVERAGE_WEIGHT * repeated - (p_target + 1e-8).log())
            state = step.state
        return (torch.stack(losses, 1) * title_mask).sum() / title_mask.sum()

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Decode a batch: the fields of `Decoded`. A fixed number of steps keeps it one static graph."""
        source, state = self.encode(ids, mask)
        # Only these words can be written, so each step scores them and not the whole vocabulary.
        start = torch.full_like(ids[:, :1], self.shape.start_id)
        choices = torch.cat([self.words.expand(ids.shape[0], -1), ids, start], 1)
        places = torch.arange(choices.shape[1], device=ids.device).expand_as(choices)
        by_id = ids.new_zeros(ids.shape[0], self.shape.embeddings.vocabulary).scatter(1, choices, places)
        slots = by_id.gather(1, choices)  # a word that stands in several places has one of them
        nothing, scored = torch.zeros_like(choices, dtype=state.coverage.dtype), slots[:, :-1]

        written, word, writing = slots[:, -1:], start, torch.ones_like(mask[:, :1])
        attention, copied_from = state.coverage, []
        for position in range(self.shape.summary_tokens):
            step = self.step(self.embed(word, position).flatten(1), source, state)
            p_word = nothing.scatter_add(1, scored, torch.cat([step.generated, step.copied], 1))
            # Ban each word that has followed the last one before. Elsewhere ban the start, as a filler.
            following = torch.cat([written[:, 1:], written[:, :1]], 1)
            banned = torch.where(written == written[:, -1:], following, written[:, :1])
            slot = p_word.scatter(1, banned, -1.0).argmax(1, keepdim=True)
            word = choices.gather(1, slot)
            weight, place = (step.attention * (ids == word)).max(1, keepdim=True)
            copied_from.append(torch.where(weight > 0, place, -1))
            writing = writing & (word != self.shape.end_id)
            attention = attention + step.attention * writing
            written, state = torch.cat([written, slot], 1), step.state
        return choices.gather(1, written[:, 1:]), torch.cat(copied_from, 1), attention
