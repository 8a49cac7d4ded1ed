"""Fits the `network` member."""

from functools import partial
from pathlib import Path

import torch

from models.members.network import NetworkMember
from models.model import CANARIES, Prediction
from models.networks import save_network, text_network
from models.networks.text import TextShape
from models.store.files import write_json
from models.text.lexicon import LEXICON_FILE, Lexicon, Splitter
from schemas.recipe import NetworkSettings
from training.job import Job
from training.neural.export import export_classifier
from training.neural.small_networks import common_tokens, fit_small_network


def fit(settings: NetworkSettings, job: Job, folder: Path) -> Prediction:
    job.once(folder, partial(_fit, settings, job, folder))
    return job.predict_calibration(NetworkMember.load(folder, job.hardware))


def _fit(settings: NetworkSettings, job: Job, folder: Path, scratch: Path) -> dict[str, object]:
    split = Splitter(settings.units, settings.tokens, settings.new_words)
    pretrained = settings.vectors != "random"
    distinct = list(dict.fromkeys(job.fitting.messages + (job.unlabelled.messages if pretrained else [])))
    texts = split(distinct)
    lexicon = Lexicon(split, common_tokens(texts, settings))
    write_json(folder / LEXICON_FILE, lexicon)
    numbered = dict(zip(distinct, map(lexicon.number, texts), strict=True))
    sequences = [numbered[message] for message in job.fitting.messages]

    torch.manual_seed(job.recipe.seed)
    vocabulary = len(lexicon.entries) + 1
    shape = TextShape(
        settings.network, vocabulary, settings.dimension, settings.width, settings.dropout, len(job.labels)
    )
    network = text_network(shape)
    if pretrained:
        from training.neural.vectors import fit_word_vectors

        ids, vectors = fit_word_vectors(list(numbered.values()), settings, job.recipe.seed)
        network.words.weight.data[ids] = torch.from_numpy(vectors)
    fit_small_network(network, sequences, settings, job, scratch)
    save_network(network, folder)
    return export_classifier(folder, lexicon.read(CANARIES), sequences) | {"vocabulary": vocabulary}
