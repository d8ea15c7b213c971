"""The dashboard's files, and signing in. None of it holds anything of a study."""

from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse, Response
from pydantic import BaseModel

from bo_service.report import PLOTLY, STATIC
from bo_service.web.errors import UnknownError, refusal
from bo_service.web.guard import PAGES, admits
from bo_service.web.replies import json_reply

SIGNED_IN_SECONDS = 30 * 24 * 3600
_OWN = Path(__file__).parent / "static"
_FILES = {file.name: file for folder in (STATIC, _OWN) for file in folder.iterdir()}
# A module's imports are only found once it has come, which would take five round trips.
_AHEAD = [f'<link rel="modulepreload" href="/static/{n}">' for n in _FILES if n.endswith(".js")]
_PLOTLY_AHEAD = '<link rel="preload" as="script" href="/static/plotly.js">'
_SHELL = (_OWN / "page.html").read_text(encoding="utf-8")
_FILES["plotly.js"] = PLOTLY

router = APIRouter(include_in_schema=False)


async def shell(request: Request) -> Response:
    links = [_PLOTLY_AHEAD, *_AHEAD] if request.url.path == "/study" else _AHEAD
    return HTMLResponse(_SHELL.format(ahead="\n".join(links)))


for page in PAGES:
    router.get(page)(shell)


@router.get("/static/{name}")
async def static(name: str, request: Request) -> Response:
    """Browsers keep these, and ask each time whether they have changed."""
    if name not in _FILES:
        raise UnknownError("there is no such file.")
    headers = {"cache-control": "no-cache"}
    reply = FileResponse(_FILES[name], headers=headers, stat_result=_FILES[name].stat())
    if request.headers.get("if-none-match") == reply.headers["etag"]:
        return Response(status_code=304, headers=headers | {"etag": reply.headers["etag"]})
    return reply


class SignIn(BaseModel):
    token: str


@router.get("/sign-in")
async def signed_in(request: Request) -> Response:
    return json_reply({"signed_in": admits(request.app.state.access, request)})


@router.post("/sign-in")
async def sign_in(given: SignIn, request: Request) -> Response:
    access = request.app.state.access
    if not (given.token.isascii() and access.accepts(given.token)):
        return refusal(403, "That is not this server's token.")
    reply = json_reply({"signed_in": True})
    secure = request.headers.get("origin", "").startswith("https:")
    name, value = access.cookie
    reply.set_cookie(
        name, value, max_age=SIGNED_IN_SECONDS, httponly=True, samesite="strict", secure=secure
    )
    return reply
