"""Finds a recipe, built in or the user's own, and applies the command line's overrides."""

import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from schemas.errors import PaidanError
from schemas.recipe import (
    BertSettings,
    EnsembleSettings,
    LinearSettings,
    MemberSettings,
    Ptr4BertSettings,
    Recipe,
    members_of,
)

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
Kind = TypeVar("Kind", bound=MemberSettings)


def load_recipe(name: str, **overrides: object) -> Recipe:
    path = BUILT_IN.get(name, Path(name))
    if not path.is_file():
        raise PaidanError(f"There is no recipe {name}. Use a TOML file, or one of: {', '.join(BUILT_IN)}.")
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")) | given, Recipe)
    except (ValueError, msgspec.ValidationError) as error:
        raise PaidanError(f"Recipe {name}: {error}. docs/models.md lists the settings.") from None


def with_encoder(recipe: Recipe, encoder: str | None) -> Recipe:
    """A folder's path is made absolute, since retraining reuses the recipe from another directory."""

    def change(bert: BertSettings) -> BertSettings:
        name = encoder or bert.encoder
        return replace(bert, encoder=str(Path(name).resolve()) if Path(name).is_dir() else name)

    return replace(recipe, model=_each(BertSettings, recipe.model, change))


def with_fields(recipe: Recipe, fields: Sequence[str]) -> Recipe:
    if not fields:
        return recipe
    if not any(isinstance(member, LinearSettings) for member in members_of(recipe.model)):
        raise PaidanError("Only a linear member reads --field, and this recipe has none. Try cascade.")

    def add(linear: LinearSettings) -> LinearSettings:
        return replace(linear, fields=tuple(sorted({*linear.fields, *fields})))

    return replace(recipe, model=_each(LinearSettings, recipe.model, add))


def encoders_of(model: MemberSettings) -> set[str]:
    return {member.encoder for member in members_of(model) if isinstance(member, BertSettings)}


def shrunk(recipe: Recipe) -> Recipe:
    """The same recipe at a size that trains on a few hundred rows in minutes."""

    def shrink(bert: BertSettings) -> BertSettings:
        bert = replace(bert, tokens=min(bert.tokens, 128), trained_layers=2)
        if isinstance(bert, Ptr4BertSettings):
            return replace(bert, summariser=replace(bert.summariser, source_tokens=128, batch_size=16))
        return bert

    return replace(recipe, model=_each(BertSettings, recipe.model, shrink), threshold_rows=0)


def _each(kind: type[Kind], member: MemberSettings, change: Callable[[Kind], Kind]) -> MemberSettings:
    if isinstance(member, EnsembleSettings):
        return replace(member, members=tuple(_each(kind, inner, change) for inner in member.members))
    return change(member) if isinstance(member, kind) else member
