"""Words and figures for the report page and the console. The source is English, and zh.po has the Chinese."""

from functools import cache, partial
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from schemas.translatable import Text

if TYPE_CHECKING:
    from jinja2 import Environment

Language = Literal["en", "zh"]
LANGUAGE_TAGS: dict[Language, str] = {"en": "en", "zh": "zh-CN"}
CATALOGUE = Path(__file__).with_name("zh.po")


def percent(share: float | None, sign: str = "") -> str:
    return "–" if share is None else f"{share:{sign}.1%}"


@cache
def _translations(language: Language) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    with CATALOGUE.open("rb") as file:
        mofile.write_mo(compiled, pofile.read_po(file))
    return GNUTranslations(BytesIO(compiled.getvalue()))


def translate(text: Text, language: Language) -> str:
    return text if isinstance(text, str) else text.render(_translations(language).gettext)


def load_templates(folder: Path, language: Language) -> "Environment":
    """In them, `_("{count:,} waiting").format(count=...)` is a plain string, so all of it is escaped."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(folder),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.install_gettext_translations(_translations(language))  # type: ignore[attr-defined]
    templates.filters |= {"percent": percent, "number": "{:,}".format}
    templates.filters["translate"] = partial(translate, language=language)
    templates.globals["language_tag"] = LANGUAGE_TAGS[language]
    return templates
