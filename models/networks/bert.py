"""BERT (Devlin et al., 2019) with a classification layer: section 3.4 of the Ptr4BERT paper.

It computes what the transformers classes compute, on sequences packed without padding. The last
layer works out [CLS] alone, since nothing else is read. Attention weights get no dropout, which
lets training use the fused attention kernels.
"""

from collections.abc import Callable
from functools import partial

import msgspec
import torch.nn.functional as F
from torch import Tensor, nn

from models.networks.packing import Packing

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": F.gelu,
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "relu": F.relu,
}
DROPOUT = 0.1


class EmbeddingShape(msgspec.Struct, frozen=True):
    vocabulary: int
    positions: int
    width: int
    epsilon: float


class BertShape(msgspec.Struct, frozen=True, tag="bert", tag_field="kind"):
    embeddings: EmbeddingShape
    layers: int
    width: int
    heads: int
    inner_width: int
    activation: str
    labels: int


class Embeddings(nn.Module):
    """Word plus position. There is one segment, so its embedding is folded into the positions."""

    def __init__(self, shape: EmbeddingShape) -> None:
        super().__init__()
        self.words = nn.Embedding(shape.vocabulary, shape.width)
        self.positions = nn.Embedding(shape.positions, shape.width)
        self.norm = nn.LayerNorm(shape.width, shape.epsilon)

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        # The word table may be held in half precision to save memory.
        return self.norm(self.words(ids).to(self.norm.weight.dtype) + self.positions(positions))


class Layer(nn.Module):
    def __init__(self, shape: BertShape) -> None:
        super().__init__()
        self.heads, self.head_width = shape.heads, shape.width // shape.heads
        self.activation = ACTIVATIONS[shape.activation]
        self.query = nn.Linear(shape.width, shape.width)
        self.key = nn.Linear(shape.width, shape.width)
        self.value = nn.Linear(shape.width, shape.width)
        self.attended = nn.Linear(shape.width, shape.width)
        self.attended_norm = nn.LayerNorm(shape.width, shape.embeddings.epsilon)
        self.expand = nn.Linear(shape.width, shape.inner_width)
        self.contract = nn.Linear(shape.inner_width, shape.width)
        self.output_norm = nn.LayerNorm(shape.width, shape.embeddings.epsilon)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, hidden: Tensor, packing: Packing, cls_only: bool = False) -> Tensor:
        by_head = (-1, self.heads, self.head_width)
        key, value = self.key(hidden).view(by_head), self.value(hidden).view(by_head)
        if cls_only:
            hidden = packing.first_tokens(hidden)
        context = packing.attend(self.query(hidden).view(by_head), key, value, cls_only)
        hidden = self.attended_norm(hidden + self.dropout(self.attended(context.flatten(1))))
        return self.output_norm(hidden + self.dropout(self.contract(self.activation(self.expand(hidden)))))


class BertClassifier(nn.Module):
    def __init__(self, shape: BertShape) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = Embeddings(shape.embeddings)
        narrow = shape.embeddings.width != shape.width  # as in ALBERT and small ELECTRA
        self.widen = nn.Linear(shape.embeddings.width, shape.width) if narrow else nn.Identity()
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.dropout = nn.Dropout(DROPOUT)
        self.head = nn.Linear(shape.width, shape.labels)

    def lower(self, ids: Tensor, packing: Packing, depth: int) -> Tensor:
        """Every token's state after the first `depth` layers."""
        hidden = self.dropout(self.widen(self.embeddings(ids, packing.positions)))
        for layer in self.layers[:depth]:
            hidden = layer(hidden, packing)
        return hidden

    def upper(self, hidden: Tensor, packing: Packing, depth: int) -> Tensor:
        """Logits, from the states that `lower` gave for this depth."""
        for layer in self.layers[depth:-1]:
            hidden = layer(hidden, packing)
        return self.head(self.dropout(self.layers[-1](hidden, packing, cls_only=True)))

    def forward(self, ids: Tensor, packing: Packing) -> Tensor:
        return self.upper(self.lower(ids, packing, 0), packing, 0)
