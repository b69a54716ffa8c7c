"""Rigid registration that needs no good start, and a quick check of whether two volumes need it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .check import Alignment, check_alignment
    from .classes import quantise, quantise_volume
    from .rigid import Registration, register, register_volumes

__all__ = [
    "Alignment",
    "Registration",
    "check_alignment",
    "quantise",
    "quantise_volume",
    "register",
    "register_volumes",
]

_HOMES = {"Alignment": ".check", "check_alignment": ".check", "quantise": ".classes", "quantise_volume": ".classes"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the check does not wait for what only registration needs.
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, ".rigid"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
