"""`/v1/tasks`: the progress of pulls, imports and promotions."""

from collections.abc import Callable

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel

from dragoman.http.callers import require_admin, translator_of
from dragoman.tasks import Kind, Task, Tasks
from dragoman_models.importers.reports import Report

ADMIN = [Depends(require_admin)]

router = APIRouter(prefix="/v1/tasks", tags=["Management"], dependencies=ADMIN)


class TasksReply(BaseModel):
    tasks: list[Task]


def start_task(
    request: Request, kind: Kind, subject: str, work: Callable[[Report], object]
) -> Task:
    """It is done only once the routes that it has changed are swapped in."""
    live = translator_of(request).backend.live

    def work_and_swap(report: Report) -> None:
        work(report)
        live.refresh()

    return _tasks(request).start(kind, subject, work_and_swap)


@router.get("")
def list_tasks(request: Request) -> TasksReply:
    """The last 50, newest first."""
    return TasksReply(tasks=_tasks(request).all())


@router.get("/{id}")
def show_task(request: Request, id: str) -> Task:
    """`done` and `total` count the present step's bytes or lines."""
    return _tasks(request).get(id)


def _tasks(request: Request) -> Tasks:
    tasks: Tasks = request.app.state.tasks
    return tasks
