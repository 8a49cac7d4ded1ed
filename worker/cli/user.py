"""`paidan user`."""

import sys
from typing import Annotated

import typer

from models.store.folder import this_user
from schemas.config import load_config
from schemas.console import Role
from worker.cli.options import DEFAULT_CONFIG, By, ConfigFile
from worker.console.accounts import Accounts, random_password

command = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Random = Annotated[bool, typer.Option("--random", help="Make a password up, and print it.")]


def _password(random: bool) -> str:
    """Never an argument, which other users of the machine could read."""
    if random:
        return random_password()
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")


@command.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help="Only an operator can retrain and promote.")] = "reviewer",
    random: Random = False,
    path: ConfigFile = DEFAULT_CONFIG,
    by: By = None,
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    accounts = Accounts(load_config(path).console)
    accounts.add(name, role, password := _password(random), by or this_user())
    print(f"Added {name} as {role}." + (f" Password: {password}" if random else ""))


@command.command("list")
def list_accounts(path: ConfigFile = DEFAULT_CONFIG) -> None:
    """List the accounts and their roles."""
    for account in Accounts(load_config(path).console).all().values():
        print(f"{account.name}\t{account.role}")


@command.command()
def remove(name: Name, path: ConfigFile = DEFAULT_CONFIG, by: By = None) -> None:
    """Remove an account, which ends its sessions."""
    Accounts(load_config(path).console).remove(name, by or this_user())
    print(f"Removed {name}.")


@command.command()
def password(name: Name, random: Random = False, path: ConfigFile = DEFAULT_CONFIG, by: By = None) -> None:
    """Change a password, which ends the account's sessions and frees it if it was locked."""
    accounts = Accounts(load_config(path).console)
    accounts.named(name)
    accounts.set_password(name, new := _password(random), by or this_user())
    print(f"Changed {name}'s password." + (f" Password: {new}" if random else ""))


@command.command()
def role(
    name: Name, role: Annotated[Role, typer.Argument()], path: ConfigFile = DEFAULT_CONFIG, by: By = None
) -> None:
    """Change a role, which ends the account's sessions."""
    Accounts(load_config(path).console).set_role(name, role, by or this_user())
    print(f"{name} is now {role}.")
