"""Fits the `bert` member."""

from functools import partial
from pathlib import Path

from models.members.bert import CARD_FILE, Bert, BertCard, read_start
from models.model import Ids, Prediction
from models.store.files import write_json
from schemas.recipe import BertSettings
from schemas.translatable import translatable
from training.job import Job
from training.neural.fine_tuning import fit_classifier, start_encoder
from training.progress import in_chunks


def fit(settings: BertSettings, job: Job, folder: Path) -> Prediction:
    network, vocabulary = start_encoder(settings, job, folder)
    vocabulary.save(folder)
    write_json(folder / CARD_FILE, BertCard(settings.tokens))

    def read() -> list[list[Ids]]:
        tokenize = partial(read_start, vocabulary, limit=settings.tokens)
        return [in_chunks(translatable("tokenizing", "Tokenizing"), tokenize, job.fitting.messages)]

    out_of_fold = fit_classifier(network, vocabulary, read, settings, job, folder / "classifier")
    return out_of_fold or job.predict_calibration(Bert.load(folder, job.hardware))
