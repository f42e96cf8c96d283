"""The review page and its requests, on the loopback address and behind a token."""

import logging
import os
import secrets
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from jinja2 import Environment, FileSystemLoader

from likecase import NOTICE
from likecase.core.errors import UserError
from likecase.review.protocol import CRITERIA, MAX_COMMENT, MAX_READER, SIDES, Change, reader_id
from likecase.review.study import StaleAnswers, Study, StudyError

log = logging.getLogger(__name__)
LOOPBACK = "127.0.0.1"
PAGE = Path(__file__).parent / "page"
ASSETS = ("review.js", "outbox.js", "presses.js", "zoom.js", "review.css")
# A tab that outlives its server is given the new link, and then talks to another port than its own.
ANY_PORT = f"'self' http://{LOOPBACK}:* http://localhost:*"
HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; script-src 'self'; style-src 'self'; img-src {ANY_PORT} data:; "
    f"connect-src {ANY_PORT}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def build_app(study: Study, token: str) -> FastAPI:
    """Builds the app. The token starts every path, since a cookie would also go to other users' ports."""
    app = FastAPI(openapi_url=None)
    template = Environment(loader=FileSystemLoader(PAGE), autoescape=True).get_template("index.html")
    page = template.render(
        notice=NOTICE, criteria=CRITERIA, sides=SIDES, max_comment=MAX_COMMENT, max_reader=MAX_READER
    )

    # Added before the guard, so that it runs inside it: a page on another port still needs the token.
    app.add_middleware(
        CORSMiddleware, allow_origin_regex=r"http://(127\.0\.0\.1|localhost)(:\d+)?", allow_methods=["*"]
    )

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.scope["path"].removeprefix("/").partition("/")[0]
        if secrets.compare_digest(given.encode(), token.encode()):
            response = await proceed(request)
        else:
            response = PlainTextResponse("Open the link that `likecase review` printed when it last started.", 403)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(RequestValidationError)
    def refuse(request: Request, error: RequestValidationError) -> Response:
        return PlainTextResponse("That is not a valid answer.", 422)

    @app.exception_handler(UserError)
    def explain(request: Request, error: UserError) -> Response:
        return PlainTextResponse(str(error), 422)

    @app.exception_handler(StaleAnswers)
    def clash(request: Request, error: StaleAnswers) -> Response:
        return JSONResponse(error.saved, 409)

    @app.exception_handler(StudyError)
    def fail(request: Request, error: StudyError) -> Response:
        log.error("%s", error)
        return PlainTextResponse("The server cannot use the study's file.", 503)

    @app.get("/{_}/")
    def index() -> Response:
        return HTMLResponse(page)

    for name in ASSETS:
        app.get(f"/{{_}}/{name}")(_sender(PAGE / name))

    @app.post("/{_}/sheet")
    def sheet(reader: Annotated[str, Body(embed=True)]) -> dict[str, Any]:
        reader = reader_id(reader)
        return {"reader": reader, "cases": study.sheet(reader)}

    @app.get("/{_}/images/{key}")
    def image(key: str) -> Response:
        png = study.image(key)
        return Response(png, media_type="image/png") if png else Response(status_code=404)

    @app.get("/{_}/answers/{key}")
    def answers(key: str) -> Response:
        saved = study.answers(key)
        return JSONResponse(saved) if saved else Response(status_code=404)

    @app.patch("/{_}/answers/{key}")
    def save(key: str, change: Change) -> Response:
        return Response(status_code=204 if study.save(key, change, change.seen) else 404)

    return app


def _sender(asset: Path) -> Callable[[], Response]:
    return lambda: Response(asset.read_bytes(), media_type="text/css" if asset.suffix == ".css" else "text/javascript")


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UserError(f"Cannot listen on port {port}: {cause}. Leave out --port to get a free one.") from error


def serve(app: FastAPI, listener: socket.socket) -> None:
    # An access log, or the line that uvicorn logs for each WebSocket, would hold the token.
    config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
