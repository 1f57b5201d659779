"""The web page and the API's documentation, which load nothing from other hosts."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_OWN = StaticFiles(directory=Path(__file__).parents[1] / "web")
_SWAGGER_UI = StaticFiles(directory=str(files("fastapi_offline") / "static"))

# Trusted Types make the browser refuse every way of turning a string into markup.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_DOCS_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; frame-ancestors 'none'"
)
# On Windows, Python takes these from a registry that often has them wrong.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return await _file(_OWN, "index.html", request)


@router.get("/docs")
async def docs(request: Request) -> Response:
    return await _file(_OWN, "docs.html", request, _DOCS_POLICY)


@router.get("/static/swagger/{name}")
async def swagger_file(request: Request, name: str) -> Response:
    return await _file(_SWAGGER_UI, name, request)


@router.get("/static/{path:path}")
async def own_file(request: Request, path: str) -> Response:
    return await _file(_OWN, path, request)


async def _file(
    folder: StaticFiles, path: str, request: Request, policy: str = _PAGE_POLICY
) -> Response:
    response = await folder.get_response(path, request.scope)
    if media_type := _MEDIA_TYPES.get(Path(path).suffix):
        response.headers["Content-Type"] = media_type
    response.headers["Content-Security-Policy"] = policy
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    # Asked again each time, so that an upgrade never mixes old modules with new ones.
    response.headers["Cache-Control"] = "no-cache"
    return response
