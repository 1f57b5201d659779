"""DeepL's API, as its official clients speak it."""

from fastapi import APIRouter
from pydantic import BaseModel

from dragoman.http.deepl import documents, glossaries, text


class DeepLError(BaseModel):
    message: str


router = APIRouter(
    tags=["DeepL"], responses={"4XX": {"model": DeepLError, "description": "Refused"}}
)
for module in text, documents, glossaries:
    router.include_router(module.router)
