"""StackNet (StackText, section 3.3): three dense layers take a document's vector down to eight numbers,
and one more classifies those beside the eight attributes.

The paper gives the first layer's width, half its input, but not the second's. Dropout is added.
"""

import msgspec
import torch
from torch import Tensor, nn

from models.networks.packing import Packing
from models.text.attributes import ATTRIBUTES, FIXED_POINT

CONTEXT = 8


class StackShape(msgspec.Struct, frozen=True, tag="stacknet", tag_field="kind"):
    dimension: int
    dropout: float
    labels: int


class StackNet(nn.Module):
    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        self.shape = shape
        first, second = max(shape.dimension // 2, CONTEXT), max(shape.dimension // 8, CONTEXT)
        self.reduce = nn.Sequential(
            nn.Dropout(shape.dropout),
            nn.Linear(shape.dimension, first),
            nn.ReLU(),
            nn.Dropout(shape.dropout),
            nn.Linear(first, second),
            nn.ReLU(),
            nn.Linear(second, CONTEXT),
        )
        self.head = nn.Linear(CONTEXT + len(ATTRIBUTES), shape.labels)

    def logits(self, numbers: Tensor, mask: Tensor) -> Tensor:
        features = (numbers / FIXED_POINT).to(self.head.weight.dtype)
        end = self.shape.dimension
        return self.head(torch.cat([self.reduce(features[:, :end]), features[:, end:]], 1))

    def forward(self, numbers: Tensor, packing: Packing) -> Tensor:
        return self.logits(*packing.padded(numbers))
