"""What the run of any command on one case gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...notes import Note
from ..writing.outputs import Writer
from ..writing.overlays import Picture


@dataclass(frozen=True)
class Product:
    """The report's own parts, a writer for each volume, and what a preview would show."""

    settings: Mapping[str, Any]
    notes: Sequence[Note]
    registrations: list[dict[str, Any]]
    segmentations: list[dict[str, Any]]
    writers: dict[Path, Writer]
    pictures: list[Picture]
