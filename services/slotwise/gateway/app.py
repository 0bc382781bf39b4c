"""Puts the gateway's FastAPI application together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import metadata

from fastapi import FastAPI

from slotwise.gateway import problems, routes
from slotwise.gateway.core import Gateway
from slotwise.gateway.paths import KeepEscapedSlashes
from slotwise.gateway.ticker import ticking
from slotwise.runtime.handlers import Consumer
from slotwise.runtime.ports import StateReader


def consumers(store: StateReader) -> list[Consumer]:
    """The folds and workers behind the gateway's routes."""
    return [
        consumer
        for module in routes.modules()
        if hasattr(module, "consumers")
        for consumer in module.consumers(store)
    ]


def create_app(gateway: Gateway) -> FastAPI:
    modules = routes.modules()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(ticking(gateway))
            for module in modules:
                if hasattr(module, "background"):
                    await stack.enter_async_context(module.background(gateway))
            yield

    problem = {"schema": problems.ProblemDocument.model_json_schema()}
    problem["schema"]["properties"]["errors"] = {
        "type": "array",
        "items": problem["schema"].pop("$defs")["Fault"],
    }
    app = FastAPI(
        title="Slotwise",
        summary="Keeps a surgical waiting list booked, with patients' consent.",
        version=metadata.version("slotwise"),
        lifespan=lifespan,
        # Both viewers load their scripts from outside, which hospitals do not allow.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"description": "A problem.", "content": {problems.MEDIA_TYPE: problem}}},
    )
    app.state.gateway = gateway
    problems.install(app)
    for module in modules:
        app.include_router(module.router)
        if hasattr(module, "install"):
            module.install(app, gateway)
    app.add_middleware(KeepEscapedSlashes)
    return app
