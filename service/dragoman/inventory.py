"""What the command line and the API both say of the stored models."""

from pydantic import BaseModel, Field

from dragoman_models.catalog import Catalog
from dragoman_models.hub import is_repository
from dragoman_models.manifest import Manifest
from dragoman_models.routes import RouteStore


class ModelFacts(BaseModel):
    model: str = Field(examples=["t5-small@1"])
    kind: str
    engine: str
    precision: str
    origin: str = Field(description="Its name on the hub, or `local`.")
    licence: str
    non_commercial: bool
    scores: dict[str, float]
    sources: list[str]
    targets: list[str]
    bytes: int
    routes: list[str] = Field(description="The directions that it serves.")
    rollbacks: list[str] = Field(description="Those whose next rollback needs it.")


def model_facts(manifest: Manifest, routes: RouteStore) -> ModelFacts:
    serves, rollbacks = routes.uses(manifest)
    return ModelFacts(
        model=manifest.reference,
        **manifest.model_dump(include={"kind", "engine", "precision", "licence", "scores"}),
        origin=manifest.origin if is_repository(manifest.origin) else "local",
        non_commercial=manifest.non_commercial,
        sources=sorted(manifest.sources),
        targets=sorted(manifest.targets),
        bytes=routes.models.size(manifest),
        routes=serves,
        rollbacks=rollbacks,
    )


def better_models(routes: RouteStore) -> dict[str, str]:
    """By direction, what the catalog ranks above the live route."""
    catalog = Catalog.load()
    return {
        str(direction): catalog.describe(candidate)
        for direction, route in routes.live().items()
        for candidate in catalog.better_than(route, routes)[:1]
    }
