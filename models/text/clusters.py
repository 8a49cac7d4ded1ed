"""Groups the messages that are about one problem.

Two messages are alike when their headlines and their texts both share rare characters and pairs, which are
mostly names of places and things. A headline alone would join every complaint about one housing estate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from models.text.ngrams import TfIdf, count_many
from schemas.message import Message

SMALLEST = 3
_ALIKE = 0.2  # two messages, on average over a group
_NEAR = 0.27  # a message and a group's centre
_SAME = 0.33  # the centres of two groups
_ROUNDS = 2
_MARKED, _CLOSE = 0.6, 0.3  # a cluster needs one of the two
_OTHER_LABEL = 0.75  # what is left of the likeness of messages for different departments
_COMMON, _ALWAYS_RARE = 0.1, 50  # a share of the messages, and a number of them
_PERIODS, _BURST = 4, 20
_UNSEEN = 2000  # messages imagined beside a small stream's, lest a problem in a fifth of them seem common
_NEIGHBOURS, _AT_ONCE = 10, 512
_MOST_LINKED = 2000  # linkage needs memory for every pair
_SHORTEST_TITLE, _HEADLINE = 8, 100

Members = NDArray[np.intp]


def headline(message: Message) -> str:
    """The title, unless it is missing or says no more than "a complaint"."""
    title = message.title.strip()
    words = title if len(title) >= _SHORTEST_TITLE else f"{title} {message.text.strip()[: 4 * _HEADLINE]}"
    return " ".join(words.split())[:_HEADLINE]


def _vectors(texts: Sequence[str]) -> csr_array:
    counts = count_many(texts)
    buckets, columns, holders = np.unique(counts.indices, return_inverse=True, return_counts=True)
    # Rarity is judged by the quietest period, or a flood about one site would make its name a common word.
    edges = counts.indptr[np.linspace(0, len(texts), _PERIODS + 1).astype(int)]
    by_period = [np.bincount(part, minlength=len(buckets)) for part in np.split(columns, edges[1:-1])]
    holders = np.minimum(holders, _PERIODS * np.min(by_period, axis=0) + _BURST)
    kept = holders <= max(_COMMON * len(texts), _ALWAYS_RARE)
    return TfIdf(buckets[kept], np.log((len(texts) + _UNSEEN) / holders[kept]).astype(np.float32))(counts)


@dataclass(frozen=True)
class _Points:
    headlines: csr_array
    texts: csr_array
    labels: NDArray[np.intp]

    def __getitem__(self, rows: Any) -> "_Points":
        return _Points(self.headlines[rows], self.texts[rows], self.labels[rows])

    @cached_property
    def headline_holders(self) -> NDArray[np.intp]:
        return np.bincount(self.headlines.indices)

    def likeness(self, others: "_Points") -> NDArray[np.float32]:
        both = (self.headlines @ others.headlines.T).toarray() * (self.texts @ others.texts.T).toarray()
        return np.sqrt(both) * np.where(self.labels[:, None] == others.labels, 1, np.float32(_OTHER_LABEL))

    def centres(self, groups: Sequence[Members]) -> "_Points":
        rows = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        ones = np.ones(len(rows), np.float32)
        adding = csr_array((ones, (rows, np.concatenate(groups))), shape=(len(groups), len(self.labels)))

        def centre(vectors: csr_array) -> csr_array:
            sums = adding @ vectors
            return csr_array(sums / (np.sqrt((sums * sums).sum(axis=1))[:, None] + 1e-9))

        labels = np.array([np.bincount(self.labels[group]).argmax() for group in groups])
        return _Points(centre(self.headlines), centre(self.texts), labels)


def _split(numbers: NDArray[Any]) -> list[Members]:
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def _neighbourhoods(points: _Points, least: float) -> list[Members]:
    """Sets with no close pair between them, which can be clustered one at a time."""
    size, links = len(points.labels), []
    for start in range(0, size, _AT_ONCE):
        alike = points.likeness(points[start : start + _AT_ONCE]).T
        nearest = np.argpartition(-alike, min(_NEIGHBOURS, size - 1), axis=1)[:, :_NEIGHBOURS]
        rows, ranks = np.nonzero(np.take_along_axis(alike, nearest, axis=1) >= least)
        links.append([start + rows, nearest[rows, ranks]])
    ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(size, size))
    return _split(connected_components(graph, directed=False)[1])


def _groups(points: _Points, least: float) -> list[Members]:
    """By average linkage, so that one message which mentions two problems does not join them."""
    found = []
    for near in _neighbourhoods(points, least):
        for part in np.array_split(near, ceil(len(near) / _MOST_LINKED)):
            if len(part) == 1:
                found.append(part)
                continue
            distances = squareform(1 - points[part].likeness(points[part]), checks=False).clip(0)
            numbers = fcluster(linkage(distances, "average"), 1 - least, "distance") - 1
            found += [part[members] for members in _split(numbers)]
    return found


def _with_strays(points: _Points, groups: list[Members]) -> list[Members]:
    strays = np.setdiff1d(np.arange(len(points.labels)), np.concatenate(groups))
    centres, grown = points.centres(groups), [[group] for group in groups]
    for start in range(0, len(strays), _AT_ONCE):
        some = strays[start : start + _AT_ONCE]
        alike = centres.likeness(points[some])
        for index in np.flatnonzero(alike.max(axis=0) >= _NEAR):
            grown[alike[:, index].argmax()].append(some[index : index + 1])
    return [np.concatenate(parts) for parts in grown]


def _as_one_problem(points: _Points, members: Members) -> list[int]:
    """The members, the most typical first, or none if all they share is a manner of speaking."""
    own, size = points[members], len(members)
    typical = own.likeness(own.centres([np.arange(size)]))[:, 0]
    between_members = (size * typical.mean() ** 2 - 1) / (size - 1)
    # The F-score of the one pair of characters that best tells their headlines from the rest.
    columns, holders = np.unique(own.headlines.indices, return_counts=True)
    marked = (2 * holders / (size + points.headline_holders[columns])).max(initial=0)
    if marked < _MARKED and between_members < _CLOSE:
        return []
    return members[np.argsort(-typical, kind="stable")].tolist()


def clusters(messages: Sequence[Message], labels: Sequence[str]) -> list[list[int]]:
    """`messages` are oldest first. The largest cluster comes first, and in each the most typical message."""
    if len(messages) < SMALLEST:
        return []
    points = _Points(
        _vectors([headline(message) for message in messages]),
        _vectors([message.text.strip() or message.title for message in messages]),
        np.unique(labels, return_inverse=True)[1],
    )
    if not (cores := [group for group in _groups(points, _ALIKE) if len(group) > 1]):
        return []
    # People word one problem in several ways, and a group's centre is clearer than any of its messages.
    groups = cores
    for _ in range(_ROUNDS):
        same = _groups(points.centres(groups), _SAME)
        groups = _with_strays(points, [np.concatenate([groups[each] for each in some]) for some in same])
    found = []
    for group in (each for each in groups if len(each) >= SMALLEST):
        if whole := _as_one_problem(points, group):
            found.append(whole)
        else:
            inside = set(group)
            parts = [core for core in cores if len(core) >= SMALLEST and core[0] in inside]
            found += filter(None, (_as_one_problem(points, part) for part in parts))
    return sorted(found, key=len, reverse=True)
