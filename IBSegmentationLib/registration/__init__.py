"""Rigid and deformable registration that needs no good start, and a quick check of whether two volumes need it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .check import AlignmentCheck, check_alignment, worst_alignment
    from .found import Deformation, Registration
    from .interface import register, register_volumes
    from .quantising import quantise, quantise_volume

__all__ = [
    "AlignmentCheck",
    "Deformation",
    "Registration",
    "check_alignment",
    "quantise",
    "quantise_volume",
    "register",
    "register_volumes",
    "worst_alignment",
]

_HOMES = {
    **dict.fromkeys(("AlignmentCheck", "check_alignment", "worst_alignment"), ".check"),
    **dict.fromkeys(("Deformation", "Registration"), ".found"),
    **dict.fromkeys(("quantise", "quantise_volume"), ".quantising"),
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the check does not wait for what only registration needs.
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, ".interface"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
