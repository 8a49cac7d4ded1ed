from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from schemas.config import load_config
from schemas.errors import PaidanError
from tests.support.console import PASSWORD
from tests.support.learning import paidan
from worker.cli import app_for
from worker.console.accounts import Accounts, is_password
from worker.state.actions import ActionLog


@pytest.fixture
def home(tmp_path):
    path = tmp_path / "paidan.toml"
    path.write_text('[streams.messages]\ntopic = "t"\nmodel = "m"\n')
    settings = load_config(path).console
    return SimpleNamespace(path=path, accounts=Accounts(settings), log=ActionLog(settings))


def typing(home, password, *arguments):
    command = ["user", *arguments, "--config", str(home.path)]
    return CliRunner().invoke(app_for(command), command, input=f"{password}\n", catch_exceptions=False)


def test_accounts_are_added_changed_and_removed_and_each_step_is_recorded(home):
    assert paidan(home, "user", "list") == ""
    typing(home, PASSWORD, "add", "王芳", "--by", "root")
    typing(home, PASSWORD, "add", "op", "--role", "operator")
    assert paidan(home, "user", "list") == "王芳\treviewer\nop\toperator\n"
    first, second = home.accounts.all().values()
    assert is_password(first, PASSWORD.replace("c", "ｃ")) and not is_password(first, PASSWORD + " ")
    assert first.password.digest != second.password.digest
    assert "horse" not in home.accounts.path.read_text()
    assert [each.stat().st_mode & 0o077 for each in (home.accounts.path, home.accounts.path.parent)] == [0, 0]

    made_up = paidan(home, "user", "password", "op", "--random").split()[-1]
    assert is_password(home.accounts.named("op"), made_up)
    paidan(home, "user", "role", "op", "reviewer")
    paidan(home, "user", "remove", "王芳")
    assert paidan(home, "user", "list") == "op\treviewer\n"
    actions = [action for day in home.log.days() for action in home.log.read(day)][::-1]
    assert [each.kind for each in actions] == [
        *["add_user"] * 2,
        "change_password",
        "change_role",
        "remove_user",
    ]
    assert (actions[0].by, actions[0].detail) == ("root", "王芳 (reviewer)")


@pytest.mark.parametrize(
    ("password", "arguments", "complaint"),
    [
        ("", ["add", "li"], "needs 12 to 200 characters, and this has 0"),
        ("x" * 201, ["add", "li"], "this has 201"),
        (PASSWORD, ["add", "li na"], "A name needs"),
        (PASSWORD, ["add", "13812345678"], "looks like a phone number"),
        (PASSWORD, ["password", "li"], "li has no account"),
        ("", ["remove", "li"], "li has no account"),
    ],
)
def test_a_bad_request_names_its_cause_and_makes_no_account(home, password, arguments, complaint):
    with pytest.raises(PaidanError, match=complaint):
        typing(home, password, *arguments)
    assert not home.accounts.all()


def test_adding_a_name_again_does_not_replace_its_password(home):
    typing(home, PASSWORD, "add", "li")
    with pytest.raises(PaidanError, match="has an account already"):
        typing(home, "another password", "add", "li")
    assert is_password(home.accounts.named("li"), PASSWORD)


def test_accounts_of_a_later_format_are_refused(home):
    home.accounts.path.parent.mkdir(parents=True)
    home.accounts.path.write_text('{"format": 2}')
    with pytest.raises(PaidanError, match="has format 2"):
        home.accounts.all()


def test_half_a_line_in_the_record_costs_no_other_line(home):
    home.log.add("li", "skip")
    (path,) = home.accounts.path.parent.glob("actions/*")
    path.write_bytes(path.read_bytes() + b'{"format":1,"ti')
    home.log.add("wang", "skip")
    assert [each.by for day in home.log.days() for each in home.log.read(day)] == ["wang", "li"]
