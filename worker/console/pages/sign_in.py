"""Signing in and out."""

from aiohttp import web

from schemas.translatable import Text, translatable
from worker.console.request import SESSION_COOKIE, SIGN_IN_COOKIE, Request, redirect
from worker.console.sessions import ATTEMPT_MINUTES, TooManyAttempts, new_token

WRONG = translatable("wrong_password", "The name or the password is wrong.")
LOCKED = translatable(
    "locked", "Too many attempts. Wait {minutes} minutes, or ask for a new password.", minutes=ATTEMPT_MINUTES
)


async def home(request: Request) -> web.Response:
    return redirect(request.url("overview" if request.is_operator else "review"))


async def show(request: Request, status: int = 200, problem: Text = "") -> web.Response:
    request.token = request.token or new_token()  # it only ties the form to this browser
    response = request.render("sign_in", status, problem=problem, nobody=not request.app.accounts.all())
    request.set_cookie(response, SIGN_IN_COOKIE, request.token)
    return response


async def sign_in(request: Request) -> web.Response:
    app, name, address = request.app, request.form.get("name", "").strip(), request.http.remote or ""
    try:
        token = await app.sessions.start(name, request.form.get("password", ""), address)
    except TooManyAttempts:
        return await show(request, 429, LOCKED)
    # A name that has no account is not recorded: it may be a password typed in the wrong box.
    if name in app.accounts.all():
        await request.record("sign_in" if token else "sign_in_failed", detail=address, by=name)
    if not token:
        return await show(request, 403, WRONG)
    response = redirect("/")
    request.set_cookie(response, SESSION_COOKIE, token)
    return response


async def sign_out(request: Request) -> web.Response:
    for stream in request.app.streams.values():
        for desk in stream.desks.values():
            await desk.let_go(request.session_id)
    await request.app.sessions.end(request.token)
    await request.record("sign_out")
    response = redirect("/sign-in")
    response.del_cookie(SESSION_COOKIE)
    return response
