"""A recipe: the members, combiner and settings that a model is trained from."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from schemas.message import DATE

DEFAULT_ENCODER = "google-bert/bert-base-chinese"
OFF_TOPIC_SHARE = 0.015

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
OffTopicShare = Annotated[float, Meta(ge=0, le=0.5)]
Tokens = Annotated[int, Meta(ge=16)]
Dropout = Annotated[float, Meta(ge=0, lt=1)]
Units = Literal["characters", "radicals", "words"]
NetworkName = Literal["textcnn", "dnn", "bigru", "fasttext", "udcnn-lstm", "udcnn", "lstm"]
Optimiser = Literal["adamw", "rmsprop"]
Ties = Literal["best-class", "first-label"]
DayAttribute = Literal["longest_title", "shortest_title", "longest_text", "shortest_text", "pages", "stage"]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class LinearSettings(Settings, frozen=True, tag_field="kind", tag="linear"):
    method: Literal["svm", "bayes"] = "svm"
    c: Positive | Literal["auto"] = "auto"
    title_weight: Positive = 0.5
    topics: Annotated[int, Meta(ge=0)] = 200
    off_topic_share: OffTopicShare = OFF_TOPIC_SHARE
    fields: tuple[str, ...] = ()  # other columns that count as evidence, where a message has them


class BertSettings(Settings, frozen=True, tag_field="kind", tag="bert"):
    encoder: str = DEFAULT_ENCODER
    tokens: Tokens = 512
    layers: Count | None = None
    depth: Annotated[float, Meta(gt=0, le=1)] = 1.0  # the share of the layers kept, if `layers` is unset
    head: Literal["linear", "attention", "dpcnn", "egc"] = "linear"
    trained_layers: Count | Literal["auto", "all"] = "auto"
    epochs: Count | Literal["auto"] = 3
    batch_size: Count | Literal["auto"] = "auto"
    learning_rate: Positive | Literal["auto"] = "auto"
    masked_epochs: Annotated[int, Meta(ge=0)] | Literal["auto"] = "auto"


class SummariserSettings(Settings, frozen=True):
    width: Count = 128
    source_tokens: Tokens = 256
    summary_tokens: Count = 24
    epochs: Count = 8
    batch_size: Count = 32
    learning_rate: Positive = 3e-3
    min_titles: Count = 200
    copies: bool = True
    embeddings: Literal["bert", "word2vec"] = "bert"


class Ptr4BertSettings(BertSettings, frozen=True, tag="ptr4bert"):
    tokens: Tokens = 128
    trained_layers: Count | Literal["auto", "all"] = 2
    epochs: Count | Literal["auto"] = 4
    views: bool = True
    reads: Literal["clauses", "summary"] = "clauses"
    attention_weight: Annotated[float, Meta(ge=0)] = 0.25
    summariser: SummariserSettings = SummariserSettings()


class SmallNetworkSettings(Settings, frozen=True, kw_only=True):
    """Of the networks that start from no pretrained encoder."""

    tokens: Tokens = 512
    min_count: Count = 2
    stop_words: bool = False
    dimension: Count = 100
    vector_epochs: Count = 10
    dropout: Dropout = 0.5
    epochs: Count = 10
    batch_size: Count | Literal["auto"] = "auto"
    learning_rate: Positive = 3e-3
    decay: Annotated[float, Meta(gt=0, le=1)] | None = None
    optimiser: Optimiser = "adamw"


class NetworkSettings(SmallNetworkSettings, frozen=True, kw_only=True, tag_field="kind", tag="network"):
    network: NetworkName
    units: Units = "characters"
    new_words: bool = True
    vectors: Literal["random", "cbow", "skip-gram"] = "random"
    window: Count = 5
    width: Count = 128


class StackTextSettings(SmallNetworkSettings, frozen=True, kw_only=True, tag_field="kind", tag="stacktext"):
    doc2vec: Literal["dm", "dbow"] = "dbow"
    supplied: tuple[DayAttribute, ...] = ()


class EnsembleSettings(Settings, frozen=True, tag_field="kind", tag="ensemble"):
    members: Annotated[tuple["MemberSettings", ...], Meta(min_length=2)]
    combiner: Literal["pool", "vote", "stack"] = "pool"
    ties: Ties = "best-class"  # of the vote
    folds: Annotated[int, Meta(ge=2)] = 5  # of the stack
    escalate: Share | Literal["auto"] = 1.0


MemberSettings = (
    LinearSettings | BertSettings | Ptr4BertSettings | NetworkSettings | StackTextSettings | EnsembleSettings
)


def members_of(model: MemberSettings) -> list[MemberSettings]:
    """The model itself, or everything in an ensemble that is not an ensemble."""
    if isinstance(model, EnsembleSettings):
        return [inner for member in model.members for inner in members_of(member)]
    return [model]


class SelfTraining(Settings, frozen=True):
    selection: Literal["confidence", "cosine"] = "confidence"
    rounds: Annotated[int, Meta(ge=0)] = 0
    min_confidence: Share = 0.8


class Recipe(Settings, frozen=True):
    model: MemberSettings
    balance: bool = False
    hold_out: Literal["hash", "date"] = "hash"
    self_training: SelfTraining = SelfTraining()
    target_accuracy: Annotated[float, Meta(gt=0, lt=1)] = 0.95
    threshold_rows: Annotated[int, Meta(ge=0)] = 300
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    off_topic_share: OffTopicShare = OFF_TOPIC_SHARE  # a first member that is linear has its own

    def __post_init__(self) -> None:
        if self.starts_linear and self.off_topic_share != OFF_TOPIC_SHARE:
            raise ValueError("The first member is linear, so move off_topic_share into its table")

    @property
    def starts_linear(self) -> bool:
        return isinstance(members_of(self.model)[0], LinearSettings)

    @property
    def evidence_fields(self) -> set[str]:
        linear = [member for member in members_of(self.model) if isinstance(member, LinearSettings)]
        return {name for member in linear for name in member.fields}

    @property
    def required_fields(self) -> set[str]:
        """It cannot decide on a message that lacks one of these."""
        stacked = [member for member in members_of(self.model) if isinstance(member, StackTextSettings)]
        return {name for member in stacked for name in member.supplied}

    @property
    def extra_fields(self) -> tuple[str, ...]:
        """What its members and its hold-out read of a message, besides the title and the text."""
        by_day = any(isinstance(member, StackTextSettings) for member in members_of(self.model))
        date = {DATE} if by_day or self.hold_out == "date" else set()
        return tuple(sorted(self.evidence_fields | self.required_fields | date))
