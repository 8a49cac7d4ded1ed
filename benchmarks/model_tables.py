"""The rows of each table of benchmarks.models. Every row is a recipe, made from the built-in ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from schemas.recipe import BertSettings, EnsembleSettings, LinearSettings, MemberSettings, Recipe
from training.recipes import load_recipe

BASELINE = "`fast`, the linear baseline"
Rows = dict[str, Recipe]


class Table(NamedTuple):
    data: str  # the folder of train.jsonl.gz and test.jsonl.gz
    rows: Callable[[str], Rows]  # from the encoder
    rare: str | None = None  # a label to report on by itself


def _built_in(name: str) -> Any:
    return load_recipe(name).model


def _with_baseline(models: dict[str, MemberSettings], name: str) -> Rows:
    """The baseline first, and last its pool with the recipe of that name."""
    pooled = EnsembleSettings((LinearSettings(), models[f"`{name}`"]))
    models = {BASELINE: LinearSettings()} | models | {f"`fast` pooled with `{name}`": pooled}
    return {label: Recipe(model) for label, model in models.items()}


def e3w(encoder: str) -> Rows:
    # Four times the recipe's batch at four times its rate, which a GPU gets through far sooner.
    members = tuple(
        replace(m, encoder=encoder, batch_size=64, learning_rate=4e-5) if isinstance(m, BertSettings) else m
        for m in _built_in("e3w").members
    )
    vote = replace(_built_in("e3w"), members=members)
    names = ["Encoder alone", "Encoder + DPCNN", "EGC", "Word2Vec + TextCNN"]
    models = {
        "`e3w`": vote,
        **dict(zip(names, members, strict=True)),
        'Vote with `ties = "first-label"`': replace(vote, ties="first-label"),
        "Vote without TextCNN": replace(vote, members=members[:3]),
        "The four members pooled": replace(vote, combiner="pool"),
        "`fast` in front of `e3w`": EnsembleSettings((LinearSettings(), vote), escalate="auto"),
    }
    return _with_baseline(models, "e3w")


def legact(encoder: str) -> Rows:
    full = _built_in("legact")
    models = {"`legact`": full, "`legact-lite`": _built_in("legact-lite")}
    for units in ("characters", "radicals"):
        chosen = tuple(member for member in full.members if member.units == units)
        models[f"Stack on {units} only"] = replace(full, members=chosen)
    for member in full.members:  # a stack of one stands for that member's five folds, averaged
        models[f"{member.network} on {member.units}"] = replace(full, members=(member,))
    return _with_baseline(models, "legact-lite")


def udcnn_lstm(encoder: str) -> Rows:
    both = _built_in("udcnn-lstm")
    halves = {f"{name.upper()} alone": replace(both, network=name) for name in ("udcnn", "lstm")}
    return _with_baseline({"`udcnn-lstm`": both} | halves, "udcnn-lstm")


def stacktext(encoder: str) -> Rows:
    recipe = load_recipe("stacktext")
    model: Any = recipe.model
    return {
        BASELINE: replace(recipe, model=LinearSettings(), balance=False),
        "`stacktext`": recipe,
        "Without sampling": replace(recipe, balance=False),
        "Without the page count": replace(recipe, model=replace(model, supplied=())),
        "With the paper's 2,048-wide PV-DM": replace(
            recipe, model=replace(model, doc2vec="dm", dimension=2048, vector_epochs=20, epochs=10)
        ),
        "`fast` with sampling": replace(recipe, model=LinearSettings()),
        "`fast` pooled with `stacktext`": replace(recipe, model=EnsembleSettings((LinearSettings(), model))),
    }


TABLES = {
    "e3w": Table("headlines", e3w),
    "legact-headlines": Table("headlines", legact),
    "legact-reviews": Table("reviews", legact),
    "legact-articles": Table("articles", legact),
    "udcnn-lstm": Table("articles", udcnn_lstm),
    "stacktext": Table("front-page", stacktext, rare="front"),
}
