"""The accounts and the record of actions that the release of format 1 wrote."""

import pytest

from schemas.config import load_config
from tests.support.released import EXPECTED, FORMAT_1, assert_kept, json_lines, unpack_console
from worker.console.accounts import Accounts, is_password
from worker.state.actions import ActionLog


@pytest.fixture
def console(tmp_path):
    return load_config(FORMAT_1 / "paidan.toml").console.model_copy(
        update={"folder": unpack_console(tmp_path)}
    )


def test_accounts_keep_their_roles_and_passwords(console):
    accounts = Accounts(console).all()
    assert {name: each.role for name, each in accounts.items()} == {"op": "operator", "王某": "reviewer"}
    assert is_password(accounts["王某"], EXPECTED["password"])
    assert not is_password(accounts["王某"], "another password")


def test_every_action_is_kept(console):
    log = ActionLog(console)
    (day,) = log.days()
    written = json_lines((FORMAT_1 / "console" / "actions" / f"{day}.jsonl").read_bytes())
    assert {each["deed"] for each in written} == {"add_user", "sign_in", "route", "close", "audit"}
    assert_kept(list(log.read(day)), written[::-1])
