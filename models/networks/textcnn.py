"""TextCNN (Kim, 2014), for E3W (section 2.2.4) and LEGACT ("Base learners").

LEGACT calls its TextCNN shallow and wide and cites Kim, but also describes three convolutions one
after another, flattened. That would fix the text's length, so both recipes use Kim's form.
"""

import torch
from torch import Tensor, nn

from models.networks.layers import Convolution, max_over_time
from models.networks.text import TextNetwork, TextShape

SIZES = (2, 3, 4)


class TextCnn(TextNetwork):
    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape, len(SIZES) * shape.width)
        self.convolutions = nn.ModuleList(Convolution(shape.dimension, shape.width, size) for size in SIZES)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        embedded = self.embed(ids)
        return max_over_time(torch.cat([each(embedded, mask) for each in self.convolutions], 2), mask).relu()
