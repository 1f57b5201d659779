"""The least that FastAPI can do. It does not even read the request's body."""

from fastapi import FastAPI

app = FastAPI()


@app.post("/empty")
async def empty():
    return {}
