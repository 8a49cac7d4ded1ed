"""Ways to merge several members' probabilities into one opinion."""

from models.combiners.pool import Pool
from models.combiners.stack import Stack
from models.combiners.vote import Vote

Combiner = Pool | Vote | Stack
