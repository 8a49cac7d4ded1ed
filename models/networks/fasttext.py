"""LEGACT's FastText (Hou and Wang, 2023, "Base learners"): the mean embedding of all 1-, 2- and 3-grams.

Pairs and triples are hashed into a fixed table, as in Joulin et al., so its size does not grow with the data.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from models.networks.layers import mean_over_time
from models.networks.text import TextNetwork, TextShape

# Stored models depend on these: changing one needs a new format number.
BUCKETS = 262_139
_MULTIPLIER = 104_729


class FastText(TextNetwork):
    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape, shape.dimension, extra_ids=BUCKETS)

    def features(self, ids: Tensor, mask: Tensor) -> Tensor:
        earlier = F.pad(ids, (2, 0))
        pairs = (ids * _MULTIPLIER + earlier[:, 1:-1]) % BUCKETS
        triples = (pairs * _MULTIPLIER + earlier[:, :-2]) % BUCKETS
        grams = torch.stack([ids, pairs + self.shape.vocabulary, triples + self.shape.vocabulary], 2)
        return mean_over_time(self.embed(grams).sum(2), mask)
