"""Imports a library that a workload needs, or says how to install it."""

import importlib
import sys
from typing import Any


def require_module(name: str, install_command: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        sys.exit(f"{sys.executable} has no module {error.name}; install it with: {install_command}")
