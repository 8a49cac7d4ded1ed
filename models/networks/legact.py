"""LEGACT's small base learners (Hou and Wang, 2023, "Base learners"). E3W shares its TextCNN."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.networks.layers import BiGru, max_over_time, mean_over_time
from models.networks.text import TextNetwork, TextShape

# Pairs and triples are hashed into a fixed table, as in Joulin et al., so it does not grow with the data.
# Stored models depend on these: changing one needs a new format number.
BUCKETS = 262_139
_MULTIPLIER = 104_729


class Dnn(TextNetwork):
    """A hidden layer on each token, pooled by maximum as the paper says, though its figure averages."""

    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape, shape.width)
        self.hidden = nn.Linear(shape.dimension, shape.width)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        return max_over_time(self.hidden(self.embed(ids)), mask).relu()


class TextBiGru(TextNetwork):
    """One layer, read where each direction ends."""

    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape, 2 * shape.width)
        self.gru = BiGru(shape.dimension, shape.width, layers=1)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.gru(self.embed(ids), mask)


class FastText(TextNetwork):
    """The mean embedding of all 1-, 2- and 3-grams."""

    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape, shape.dimension, extra_ids=BUCKETS)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        earlier = F.pad(ids, (2, 0))
        pairs = (ids * _MULTIPLIER + earlier[:, 1:-1]) % BUCKETS
        triples = (pairs * _MULTIPLIER + earlier[:, :-2]) % BUCKETS
        grams = torch.stack([ids, pairs + self.shape.vocabulary, triples + self.shape.vocabulary], 2)
        return mean_over_time(self.embed(grams).sum(2), mask)
