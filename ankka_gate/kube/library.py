"""The parts of kubernetes-asyncio that we use, without the rest.

Importing the package loads every generated API class and model, a third of a server's memory and
half of its start-up. Here each `__init__` is put off until something asks for what it defines.
"""

import importlib
import importlib.util
import sys
from typing import Any

__all__ = ["ApiClient", "Configuration", "config"]


def _defer(name: str) -> Any:
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.find_spec(name)
    assert spec and spec.loader
    loader = spec.loader
    package: Any = importlib.util.module_from_spec(spec)

    def load(attribute: str) -> Any:
        if importlib.util.find_spec(f"{name}.{attribute}"):
            return importlib.import_module(f"{name}.{attribute}")
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, attribute)

    package.__getattr__ = load
    sys.modules[name] = package
    return package


_defer("kubernetes_asyncio")
_client = _defer("kubernetes_asyncio.client")
_defer("kubernetes_asyncio.client.models")

ApiClient = _client.ApiClient = _client.api_client.ApiClient
Configuration = _client.Configuration = _client.configuration.Configuration
config = importlib.import_module("kubernetes_asyncio.config")
