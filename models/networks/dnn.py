"""LEGACT's DNN (Hou and Wang, 2023, "Base learners"): one hidden layer on each token, then pooling.

The paper's figure pools by average and its text by maximum. This follows the text.
"""

from torch import Tensor, nn

from models.networks.layers import max_over_time
from models.networks.text import TextNetwork, TextShape


class Dnn(TextNetwork):
    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape, shape.width)
        self.hidden = nn.Linear(shape.dimension, shape.width)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        return max_over_time(self.hidden(self.embed(ids)), mask).relu()
