"""Fits the `stacktext` member. StackNet learns from inferred vectors, since those are what it is served."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

import torch

from models.members.stacktext import FEATURES_FILE, Features, StackText
from models.model import Prediction
from models.networks import save_network
from models.networks.stacknet import StackNet, StackShape
from models.store.files import write_json
from models.text.attributes import Attributes, measure
from models.text.lexicon import Splitter
from schemas.message import DATE, Message
from schemas.recipe import StackTextSettings
from schemas.translatable import translatable
from training.job import Job
from training.neural.export import export_classifier
from training.neural.small_networks import common_tokens, fit_small_network
from training.neural.vectors import fit_document_vectors
from training.progress import in_chunks


def fit(settings: StackTextSettings, job: Job, folder: Path) -> Prediction:
    job.once(folder, partial(_fit, settings, job, folder))
    return job.predict_calibration(StackText.load(folder, job.hardware))


def _fit(settings: StackTextSettings, job: Job, folder: Path, scratch: Path) -> dict[str, object]:
    messages = list(dict.fromkeys(job.fitting.messages))  # a balanced sample repeats them
    features = Features(Splitter("words", settings.tokens), fit_attributes(messages, settings.supplied))
    write_json(folder / FEATURES_FILE, features)
    documents = features.split(list(dict.fromkeys(job.texts)))
    vectors = fit_document_vectors(documents, common_tokens(documents, settings), settings, job.recipe.seed)
    vectors.save(folder)
    read = partial(features.read, vectors)
    step = translatable("doc2vec", "Doc2Vec")
    inferred = dict(zip(messages, in_chunks(step, read, messages), strict=True))
    sequences = [inferred[message] for message in job.fitting.messages]

    torch.manual_seed(job.recipe.seed)
    network = StackNet(StackShape(settings.dimension, settings.dropout, len(job.labels)))
    fit_small_network(network, sequences, settings, job, scratch)
    save_network(network, folder)
    facts = export_classifier(folder, read(StackText.canaries), sequences)
    return facts | {"frozen": features.attributes.frozen}


def fit_attributes(messages: Sequence[Message], supplied: Sequence[str]) -> Attributes:
    """Rows with no date count as one day."""
    days = defaultdict(list)
    for message in messages:
        days[message.field(DATE)[:10]].append(message)
    medians = {"pages": 1.0, "stage": 1.0}  # these cannot be worked out from the rows
    for name, extreme in [("longest", max), ("shortest", min)]:
        for field in ("title", "text"):
            medians[f"{name}_{field}"] = median(
                extreme(len(getattr(message, field)) for message in day) for day in days.values()
            )
    frozen = {name: value for name, value in medians.items() if name not in supplied}
    return Attributes(frozen, measure(messages, frozen).max(axis=0).clip(min=1).tolist())
