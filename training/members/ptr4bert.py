"""Fits the `ptr4bert` member: the summariser, then clause salience, then BERT on what they give it."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.members.bert import CARD_FILE
from models.members.ptr4bert import Ptr4Bert, Ptr4BertCard, Reader, Summarised
from models.model import Ids, Prediction
from models.networks.bert import BertClassifier
from models.store.files import write_json
from models.text.clauses import BITS, PUNCTUATION, ClausePicker, pair_buckets
from models.text.tokens import Vocabulary
from schemas.errors import PaidanError
from schemas.recipe import Ptr4BertSettings
from schemas.translatable import translatable
from training.data.folds import Folds
from training.data.split import Dataset
from training.job import Job
from training.members.salience import salience
from training.neural.fine_tuning import fit_classifier, start_encoder
from training.neural.summariser import fit_summariser, titled_pairs
from training.progress import in_chunks

log = logging.getLogger(__name__)

_FOLDS = 10


def fit(settings: Ptr4BertSettings, job: Job, folder: Path) -> Prediction:
    network, vocabulary = start_encoder(settings, job, folder)
    vocabulary.save(folder)
    summarises = _fit_summariser(network, vocabulary, settings, job, folder / "summariser")
    source_tokens = settings.summariser.source_tokens if summarises else None
    card = Ptr4BertCard(settings.tokens, settings.reads, settings.attention_weight, source_tokens)
    write_json(folder / CARD_FILE, card)

    def read() -> list[list[Ids]]:
        reader = Reader.load(folder, job.hardware)
        step = translatable("summarising", "Summarising")
        summarised = in_chunks(step, reader.summarise, job.fitting.messages)
        picker, sequences = compose_out_of_fold(reader, summarised, job.fitting)
        picker.save(folder)
        if not settings.views or settings.reads == "summary":
            return [sequences]
        # Reading a row in other ways keeps BERT from leaning on the title, or on salient clauses alone.
        without_titles = [each._replace(title=each.title[:0]) for each in summarised]
        _, untitled = compose_out_of_fold(reader, without_titles, job.fitting)
        openings = [vocabulary.join([each.title, each.body], settings.tokens) for each in summarised]
        return [sequences, untitled, openings]

    out_of_fold = fit_classifier(network, vocabulary, read, settings, job, folder / "classifier")
    return out_of_fold or job.predict_calibration(Ptr4Bert.load(folder, job.hardware))


def _fit_summariser(
    encoder: BertClassifier, vocabulary: Vocabulary, settings: Ptr4BertSettings, job: Job, folder: Path
) -> bool:
    """False where there are too few titles to learn from."""
    wanted = settings.summariser
    if max(wanted.source_tokens, wanted.summary_tokens) > (most := encoder.shape.embeddings.positions):
        raise PaidanError(
            f"{settings.encoder} reads at most {most} tokens. Lower the summariser's token settings."
        )
    pairs, held_out = (titled_pairs(vocabulary, texts, wanted) for texts in (job.texts, job.unseen_texts))
    # Titles that mostly repeat, such as a form's default, teach no summarising.
    titles = len({pair.title.tobytes() for pair in pairs})
    if titles >= wanted.min_titles:
        work = partial(fit_summariser, encoder, vocabulary.markers, pairs, held_out, wanted, job, folder)
        job.once(folder, work, label_free=True)
        return True
    shortage = (
        f"The summariser needs {wanted.min_titles} different titles to learn from, and there are {titles}"
    )
    if settings.reads == "summary":
        raise PaidanError(f'{shortage}. Add titles, or set reads = "clauses".')
    log.info("%s, so clauses are chosen by salience alone", shortage)
    return False


def compose_out_of_fold(
    reader: Reader, summarised: Sequence[Summarised], rows: Dataset
) -> tuple[ClausePicker, list[Ids]]:
    """The picker to serve with, and each row as read by a picker that never saw its label."""
    buckets = [np.union1d(pair_buckets(each.title), pair_buckets(each.body)) for each in summarised]
    starts = np.cumsum([0, *map(len, buckets)])
    ones = np.ones(starts[-1], np.float32)
    present = csr_array((ones, np.concatenate(buckets), starts), (len(rows), 1 << BITS))
    stops = _clause_stops(reader.vocabulary)

    sequences: dict[int, Ids] = {}
    for fold in Folds(rows.groups, _FOLDS):
        picker = ClausePicker(salience(present[fold.fitted], rows.targets[fold.fitted]), stops)
        sequences |= {row: reader.compose(summarised[row], picker) for row in fold.held_out.tolist()}
    return ClausePicker(salience(present, rows.targets), stops), [sequences[row] for row in range(len(rows))]


def _clause_stops(vocabulary: Vocabulary) -> NDArray[np.bool_]:
    stops = np.zeros(vocabulary.tokenizer.get_vocab_size(), bool)
    # After a word, since some vocabularies give a mark another id at the start of a text.
    for tokens in vocabulary.tokenize([f"a{mark}" for mark in PUNCTUATION]):
        stops[tokens.ids[-1]] = True
    stops[vocabulary.markers.unknown] = False
    return stops
