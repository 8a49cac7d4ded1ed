"""What the networks that learn their own embeddings have in common."""

import msgspec
from torch import Tensor, nn

from models.networks.packing import Packing
from schemas.recipe import NetworkName


class TextShape(msgspec.Struct, frozen=True, tag="text", tag_field="kind"):
    network: NetworkName
    vocabulary: int
    dimension: int
    width: int
    dropout: float
    labels: int


class TextNetwork(nn.Module):
    """Embeddings, then `features`, which each network defines, then dropout and the head."""

    def __init__(self, shape: TextShape, features: int, extra_ids: int = 0) -> None:
        super().__init__()
        self.shape = shape
        self.words = nn.Embedding(shape.vocabulary + extra_ids, shape.dimension)
        nn.init.uniform_(self.words.weight, -0.05, 0.05)  # so that a token seen once adds little noise
        self.dropout = nn.Dropout(shape.dropout)
        self.head = nn.Linear(features, shape.labels)

    def embed(self, ids: Tensor) -> Tensor:
        # The table may be held in half precision to save memory.
        return self.words(ids).to(self.head.weight.dtype)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError

    def logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.head(self.dropout(self.features(ids, mask)))

    def forward(self, ids: Tensor, packing: Packing) -> Tensor:
        return self.logits(*packing.padded(ids))
