"""Tissues whose labels, names, colours and codes are the same for every patient, and the result that holds them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ..errors import InputError
from ..image.statistics import Statistics
from ..result import Result
from ..volumes import Category

_STRUCTURE, _TISSUE, _SUBSTANCE = "123037004^Anatomical Structure", "85756007^Tissue", "91720002^Body Substance"


def _tissue(name: str, colour: tuple[int, int, int], category: str, kind: str) -> Category:
    """`category` and `kind` are SNOMED CT codes from the terminology that Slicer starts with."""
    entry = (
        f"Segmentation category and type - 3D Slicer General Anatomy list~SCT^{category}~SCT^{kind}~^^"
        "~Anatomic codes - DICOM master list~^^~^^"
    )
    return Category(name, (colour[0] / 255, colour[1] / 255, colour[2] / 255), entry)


# For each anatomy, the tissues from label 1 on. The colours are Slicer's, but grey matter is darker, to show by white.
TISSUES = {
    "brain": (
        _tissue("Fluid", (85, 188, 255), _STRUCTURE, "280371009^Brain cerebrospinal fluid pathway"),
        _tissue("Grey matter", (150, 130, 190), _STRUCTURE, "389081007^Gray Matter"),
        _tissue("White matter", (250, 250, 210), _STRUCTURE, "389080008^White Matter"),
    ),
    "body": (
        _tissue("Lung and gas", (218, 255, 255), _SUBSTANCE, "74947009^Gas"),
        _tissue("Fat", (230, 220, 70), _TISSUE, "248300009^Body fat"),
        _tissue("Soft tissue", (128, 174, 128), _TISSUE, _TISSUE),
        _tissue("Bone", (241, 214, 145), _TISSUE, "272673000^Bone"),
    ),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TissueResult(Result):
    """A `Result` whose labels stand for tissues, and not for ranks of intensity. `settings` has the `anatomy`."""

    _statistics: Statistics
    # The classes that the tissues of a brain were made from, if they were.
    _classes: Result | None = None

    @property
    def method(self) -> str:
        return "tissues"

    @property
    def tissues(self) -> tuple[Category, ...]:
        return TISSUES[self.settings["anatomy"]]

    @property
    def names(self) -> tuple[str, ...]:
        """`names[0]` names label 1."""
        return tuple(tissue.name for tissue in self.tissues)

    @property
    def suggested(self) -> int:
        return self.count

    @property
    def ranges(self) -> np.ndarray:
        """The lowest and highest intensity in each tissue."""
        return np.column_stack([self.statistics.minimum, self.statistics.maximum])

    @cached_property
    def statistics(self) -> Statistics:
        return self._statistics

    @cached_property
    def confidence(self) -> np.ndarray | None:
        return self._where_labelled(self._classes and self._classes.confidence)

    @cached_property
    def change(self) -> np.ndarray | None:
        return self._where_labelled(self._classes and self._classes.change)

    def _where_labelled(self, values: Any) -> np.ndarray | None:
        return None if values is None else values * (self.labels > 0)

    def recut(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise InputError("Named tissues have a fixed count. For another, find classes with the same anatomy as mask.")

    def apply(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise InputError("Named tissues are found anew in each scan, and get the same labels there.")

    apply_to = apply
