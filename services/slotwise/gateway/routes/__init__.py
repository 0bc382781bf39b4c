"""One module per part of the API. The application takes up every module that it finds here.

Each has a `router`, and may also have:

- `background(gateway)`: an async context manager that lasts as long as the server;
- `consumers(store)`: the folds and workers that keep its state;
- `install(app, gateway)`: for middleware and mounts.
"""

import pkgutil
from importlib import import_module
from types import ModuleType


def modules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
