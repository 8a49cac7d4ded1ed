"""Signing in and out."""

from aiohttp import web

from worker.console.sessions import ATTEMPT_MINUTES, TooManyAttempts, new_token
from worker.console.visit import SESSION_COOKIE, SIGN_IN_COOKIE, Visit, redirect


async def home(visit: Visit) -> web.Response:
    return redirect(visit.url("overview" if visit.is_operator else "review"))


async def show(visit: Visit, status: int = 200, problem: str = "") -> web.Response:
    visit.token = visit.token or new_token()  # it only ties the form to this browser
    response = visit.render("sign_in", status, problem=problem, nobody=not visit.site.accounts.all())
    visit.set_cookie(response, SIGN_IN_COOKIE, visit.token)
    return response


async def sign_in(visit: Visit) -> web.Response:
    site, name = visit.site, visit.form.get("name", "").strip()
    try:
        token = await site.sessions.start(name, visit.form.get("password", ""), visit.request.remote or "")
    except TooManyAttempts:
        return await show(visit, 429, visit.words("sign_in.locked", ATTEMPT_MINUTES))
    # A name that has no account is not recorded: it may be a password typed in the wrong box.
    account = site.accounts.all().get(name)
    if account:
        await visit.record(
            "sign_in" if token else "sign_in_failed", detail=visit.request.remote or "", by=name
        )
    if not token:
        return await show(visit, 403, visit.words("sign_in.wrong"))
    response = redirect("/")
    visit.set_cookie(response, SESSION_COOKIE, token)
    return response


async def sign_out(visit: Visit) -> web.Response:
    for office in visit.site.offices.values():
        for desk in office.desks.values():
            await desk.let_go(visit.visitor)
    await visit.site.sessions.end(visit.token)
    await visit.record("sign_out")
    response = redirect("/sign-in")
    response.del_cookie(SESSION_COOKIE)
    return response
