"""Finds a recipe, built in or the user's own, and applies the command line's overrides."""

import tomllib
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from schemas.errors import PaidanError
from schemas.recipe import BertSettings, EnsembleSettings, MemberSettings, Ptr4BertSettings, Recipe

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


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

    return replace(recipe, model=_each_bert(recipe.model, change))


def encoders_of(member: MemberSettings) -> set[str]:
    if isinstance(member, EnsembleSettings):
        return {name for inner in member.members for name in encoders_of(inner)}
    return {member.encoder} if isinstance(member, BertSettings) else set()


def shrunk(recipe: Recipe) -> Recipe:
    """The same recipe at a size that trains on a few hundred rows in minutes."""

    def shrink(bert: BertSettings) -> BertSettings:
        bert = replace(bert, tokens=min(bert.tokens, 128), trained_layers=2)
        if isinstance(bert, Ptr4BertSettings):
            return replace(bert, summariser=replace(bert.summariser, source_tokens=128, batch_size=16))
        return bert

    return replace(recipe, model=_each_bert(recipe.model, shrink), threshold_rows=0)


def _each_bert(member: MemberSettings, change: Callable[[BertSettings], BertSettings]) -> MemberSettings:
    if isinstance(member, EnsembleSettings):
        return replace(member, members=tuple(_each_bert(inner, change) for inner in member.members))
    return change(member) if isinstance(member, BertSettings) else member
