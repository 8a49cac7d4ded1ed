"""The console's addresses, and who may use each."""

from collections.abc import Callable, Mapping
from typing import Any

from aiohttp import web

from schemas.config import Config
from worker.console.accounts import Accounts
from worker.console.aside import Aside
from worker.console.guard import Access, Page, add_headers, guarded
from worker.console.office import Office, Retrain
from worker.console.pages import actions, models, overview, review, rising, sign_in, trial
from worker.console.sessions import Sessions
from worker.console.visit import STATIC, TEMPLATES, Site
from worker.state.actions import ActionLog

STREAM = "/streams/{stream}"
DESK = STREAM + "/{kind:review|audit}"

ROUTES: list[tuple[str, str, Page, Access]] = [
    ("GET", "/sign-in", sign_in.show, "anyone"),
    ("POST", "/sign-in", sign_in.sign_in, "anyone"),
    ("POST", "/sign-out", sign_in.sign_out, "reviewer"),
    ("GET", "/", sign_in.home, "reviewer"),
    ("GET", f"{STREAM}/overview", overview.show, "reviewer"),
    ("GET", DESK, review.show, "reviewer"),
    ("POST", f"{DESK}/choose", review.choose, "reviewer"),
    ("POST", f"{DESK}/undo", review.undo, "reviewer"),
    ("POST", f"{DESK}/skip", review.skip, "reviewer"),
    ("POST", f"{DESK}/unskip", review.unskip, "reviewer"),
    ("POST", f"{DESK}/hold", review.hold, "reviewer"),
    ("GET", f"{STREAM}/waiting", review.waiting, "reviewer"),
    ("GET", f"{STREAM}/rising", rising.show, "reviewer"),
    ("GET", f"{STREAM}/issue", rising.show_issue, "reviewer"),
    ("GET", f"{STREAM}/try", trial.show, "reviewer"),
    ("POST", f"{STREAM}/try", trial.decide, "reviewer"),
    ("POST", f"{STREAM}/phrases", trial.phrases, "reviewer"),
    ("GET", f"{STREAM}/models", models.show, "reviewer"),
    ("GET", f"{STREAM}/run", models.show_run, "reviewer"),
    ("POST", f"{STREAM}/retrain", models.retrain, "operator"),
    ("POST", f"{STREAM}/promote", models.promote, "operator"),
    ("POST", f"{STREAM}/rollback", models.rollback, "operator"),
    ("GET", f"{STREAM}/actions", actions.show, "operator"),
]


def new_site(
    client: Any, config: Config, retrainers: Mapping[str, Retrain], failing: Callable[[], list[str]]
) -> Site:
    clustering = Aside(config.learning.niceness)
    offices = {name: Office(client, config, name, retrainers[name], clustering) for name in retrainers}
    console = config.console
    return Site(
        config, offices, Accounts(console), Sessions(client, config), ActionLog(console), Aside(), failing
    )


def mount(site: Site, application: web.Application) -> None:
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)  # compiled now, and not during someone's first visit
    for method, path, page, access in ROUTES:
        application.router.add_route(method, path, guarded(site, page, access))
    application.router.add_static("/static", STATIC)
    application.on_response_prepare.append(add_headers)
