"""`make messages`: adds the source's new English to the Chinese catalogue, and drops what has gone."""

from pathlib import Path

from babel.messages import Catalog, pofile
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir

from training.wording import CATALOGUE

PACKAGES = [Path(__file__).parents[1] / name for name in ("schemas", "models", "training", "worker")]
EXTRACTORS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
OPTIONS = {"**.html": {"silent": "false"}}  # or a template with a syntax error would be passed over
KEYWORDS = DEFAULT_KEYWORDS | {"translatable": (2,)}


def extracted() -> Catalog:
    found = Catalog()
    for package in PACKAGES:
        for file, _, english, _, context in extract_from_dir(package, EXTRACTORS, OPTIONS, KEYWORDS):
            found.add(english, locations=[(f"{package.name}/{file}", None)], context=context)
    return found


def catalogue() -> Catalog:
    with CATALOGUE.open("rb") as file:
        return pofile.read_po(file)


def main() -> None:
    chinese = catalogue()
    chinese.update(extracted(), update_creation_date=False)
    for message in chinese:
        message.flags.discard("python-format")  # Babel takes the "% i" of "95% interval" for a placeholder
        if message.id and (message.fuzzy or not message.string):
            print(f"To translate in {CATALOGUE.name}: {message.id}")
    with CATALOGUE.open("wb") as file:
        pofile.write_po(file, chinese, width=0, sort_by_file=True, ignore_obsolete=True, include_lineno=False)


if __name__ == "__main__":
    main()
