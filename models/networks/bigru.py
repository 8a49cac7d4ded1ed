"""LEGACT's BiGRU (Hou and Wang, 2023, "Base learners"): one layer, read where each direction ends."""

from torch import Tensor

from models.networks.layers import BiGru
from models.networks.text import TextNetwork, TextShape


class TextBiGru(TextNetwork):
    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape, 2 * shape.width)
        self.gru = BiGru(shape.dimension, shape.width, layers=1)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.gru(self.embed(ids), mask)
