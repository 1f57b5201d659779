"""Models and routes over HTTP."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1")
