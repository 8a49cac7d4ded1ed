"""The console's addresses, and who may use each."""

from aiohttp import web

from training.wording import LANGUAGE_TAGS
from worker.console.middleware import Access, Page, add_headers, handler
from worker.console.pages import actions, models, overview, review, rising, sign_in, trial
from worker.console.request import STATIC, ConsoleApp, templates

STREAM = "/streams/{stream}"
DESK = STREAM + "/{kind:review|audit}"

URLS: list[tuple[str, str, Page, Access]] = [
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


def mount(app: ConsoleApp, application: web.Application) -> None:
    for loaded in map(templates, LANGUAGE_TAGS):
        for name in loaded.list_templates():
            loaded.get_template(name)  # compiled now, and not during someone's first visit
    for method, path, page, access in URLS:
        application.router.add_route(method, path, handler(app, page, access))
    application.router.add_static("/static", STATIC)
    application.on_response_prepare.append(add_headers)
