"""What a look at the whole of an image tells: where it has no data, and where the patient and the brain are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

import numpy as np

from ..errors import InputError
from ..progress import Progress
from ..settings import ANATOMIES
from .air import sample_of, water_in
from .brain import find_brain
from .foreground import Foreground, find_foreground
from .padding import Gap, gaps_in, left_out


@dataclass(frozen=True, eq=False)
class Survey:
    """Each thing is found once, when it is first asked for. Anatomy is looked for in the first channel."""

    channels: Sequence[np.ndarray]
    spacing: tuple[float, ...]
    padding: float | str | None
    name: str

    @cached_property
    def gaps(self) -> list[Gap]:
        return gaps_in(self.channels, self.padding)

    @cached_property
    def water(self) -> int | None:
        """Its value, in a CT."""
        return water_in(sample_of(self.channels[0], self._missing))

    @property
    def is_ct(self) -> bool:
        return self.water is not None

    def surroundings(self, mask: np.ndarray | None) -> list[Gap]:
        """What has data but is not the patient, if that is to be left out of this mask."""
        found = self._foregrounds
        if not found or (mask is not None and not all(each.trims(mask) for each in found)):
            return []
        kept = reduce(or_, (each.voxels for each in found))
        return [(~(kept if self._missing is None else kept | self._missing), "lie outside the patient")]

    def body(self) -> np.ndarray:
        """All that has data, in an image that shows no air."""
        body = np.ones(self.channels[0].shape, bool)
        for voxels, _ in self.gaps + self.surroundings(None):
            body[voxels] = False
        return body

    def anatomy(self, anatomy: str, progress: Progress) -> np.ndarray:
        check_anatomy(anatomy)
        progress(0, f"Finding the {anatomy}")
        body = self.body()
        if not body.any():
            raise InputError(f"{self.name.capitalize()} has no data: every voxel is padding or NaN.")
        if anatomy == "body":
            return body
        self.check_is_mr()
        return find_brain(
            self.channels[0],
            body,
            bool(self._foregrounds),
            self.spacing,
            self.name,
            progress.part(0.2, 1, "Finding the brain"),
        )

    def check_is_mr(self) -> None:
        if self.is_ct:
            raise InputError(
                f'{self.name.capitalize()} is a CT, and the brain is found in MR scans only. Choose "body".'
            )

    @cached_property
    def _missing(self) -> np.ndarray | None:
        return left_out(self.gaps, self.name, None)[0]

    @cached_property
    def _foregrounds(self) -> list[Foreground]:
        """One for each channel, or none: what is dark in one channel may be tissue in another."""
        found = []
        for channel in self.channels:
            if (foreground := find_foreground(channel, self._missing, self.spacing)) is None:
                return []
            found.append(foreground)
        return found


def check_anatomy(anatomy: object) -> None:
    if not isinstance(anatomy, str) or anatomy not in ANATOMIES:
        raise InputError(f"The anatomy to find must be {' or '.join(map(repr, ANATOMIES))}, not {anatomy!r}.")
