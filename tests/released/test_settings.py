"""Every config and recipe key that the release of format 1 documented still means what it did."""

import tomllib

from schemas.config import load_config
from tests.support.released import FORMAT_1, assert_kept
from training.recipes import load_recipe


def test_a_config_with_every_key_loads():
    path = FORMAT_1 / "every-key.toml"
    written = tomllib.loads(path.read_text(encoding="utf-8"))
    for section, keys in [
        (written["kafka"], ["ca_file", "cert_file", "key_file", "password_file"]),
        (written["redis"], ["password_file"]),
        (written["console"], ["folder"]),
        *((stream, ["model"]) for stream in written["streams"].values()),
    ]:
        section |= {key: str(FORMAT_1 / section[key]) for key in keys}
    assert_kept(load_config(path).model_dump(mode="json"), written)


def test_a_recipe_with_every_key_loads():
    path = FORMAT_1 / "every-key-recipe.toml"
    assert_kept(load_recipe(str(path)), tomllib.loads(path.read_text(encoding="utf-8")))
