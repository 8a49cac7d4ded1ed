import numpy as np
import pytest
import torch

from models.networks.bert import EmbeddingShape
from models.networks.packing import pad
from models.networks.pointer_generator import PointerGenerator, PointerShape
from models.runtimes.plain import summarise
from training.neural.loop import Schedule, fit_network

START, END, CUE, GENERATED = 1, 2, 3, 4
CPU = torch.device("cpu")


def example(random):
    """The title is a word that no body holds, then the two words after the cue."""
    body = random.choice(np.arange(10, 60), random.integers(6, 14), replace=False)
    place = random.integers(len(body) - 2)
    body[place] = CUE
    return body, np.array([GENERATED, *body[place + 1 : place + 3], END])


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    torch.manual_seed(0)
    network = PointerGenerator(PointerShape(EmbeddingShape(60, 20, 32, 1e-5), 32, 2, 6, START, END))
    network.words.copy_(torch.tensor([END, GENERATED]))
    random = np.random.default_rng(0)
    bodies, titles = zip(*(example(random) for _ in range(3000)), strict=True)

    def loss(rows):
        return network.loss(*pad([bodies[r] for r in rows], CPU), *pad([titles[r] for r in rows], CPU))

    checkpoint = tmp_path_factory.mktemp("pointer") / "checkpoint"
    fit_network("", network, loss, [len(body) for body in bodies], Schedule(4, 32, 1e-2, 0), checkpoint)
    return network


@pytest.fixture
def unseen():
    random = np.random.default_rng(1)
    return [example(random) for _ in range(50)]


def test_it_generates_a_word_that_the_body_lacks_and_copies_words_that_it_cannot_generate(network, unseen):
    written = summarise(network, [body for body, _ in unseen])
    right = [
        w.until(END).ids.tolist() == title[:-1].tolist()
        for w, (_, title) in zip(written, unseen, strict=True)
    ]
    assert np.mean(right) >= 0.9


def test_it_says_where_each_word_was_copied_from(network, unseen):
    for body, _ in unseen:
        summary = summarise(network, [body])[0].until(END)
        assert summary.copied_from[0] == -1
        assert body[summary.copied_from[1:]].tolist() == summary.ids[1:].tolist()
        assert summary.attention.sum() == pytest.approx(len(summary.ids), abs=1e-4)


def test_padding_changes_nothing(network, unseen):
    bodies = [body for body, _ in unseen]
    for body, together in zip(bodies, summarise(network, bodies), strict=True):
        (alone,) = summarise(network, [body])
        assert alone.until(END).ids.tolist() == together.until(END).ids.tolist()
        np.testing.assert_allclose(alone.attention, together.attention, atol=1e-4)


@torch.no_grad()
def test_a_step_is_one_distribution_and_heeds_coverage(network, unseen):
    source, state = network.encode(*pad([body for body, _ in unseen], CPU))
    previous = network.embed(torch.full((len(unseen), 1), START)).squeeze(1)
    step = network.step(previous, source, state)
    np.testing.assert_allclose(step.generated.sum(1) + step.copied.sum(1), 1, atol=1e-5)
    assert torch.equal(step.state.coverage, step.attention)
    covered = network.step(previous, source, state._replace(coverage=step.attention))
    assert (covered.attention.max(1).values != step.attention.max(1).values).all()
