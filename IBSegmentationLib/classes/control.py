"""The second volume as the class methods see it: its bins, and the table of those against the image's."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..errors import InputError
from ..image.bias import estimate_bias
from ..image.binning import Bins, Distribution, encode
from ..image.channels import bins_of
from ..image.patches import Patches
from ..image.scan import Scan
from ..information.tables import joint_counts, pool_rows
from ..notes import Note
from ..progress import Progress
from ..settings import MAX_BINS, Settings

CLASS_BINS = 256
# A control with no more bins than this is too coarse to show a smooth field.
_FEW_BINS = 32


@dataclass(frozen=True, eq=False)
class Control:
    """`scan` lies on the image's crop. `is_uniform` says that its non-uniformity has been dealt with."""

    scan: Scan
    bins: Bins
    is_labels: bool = False
    is_uniform: bool = False

    @classmethod
    def of(cls, scan: Scan, settings: Settings) -> "Control":
        if not settings.get("control_is_labels"):
            return cls(scan, bins_of(scan, settings, CLASS_BINS))
        if len(scan.channels) > 1:
            raise InputError("A segmentation must be the only control. Leave out the other volumes.")
        bins = Distribution(scan).bins(MAX_BINS, MAX_BINS, "uniform")
        if np.any(bins.lowest != bins.highest):
            raise InputError(
                f"The control has more than {MAX_BINS:,} labels. If it holds intensities, do not say it is labels."
            )
        return cls(scan, bins, is_labels=True)

    @property
    def has_intensities(self) -> bool:
        return len(self.scan.channels) == 1 and not self.is_labels

    @cached_property
    def guide(self) -> Bins:
        """The bins without the control's own non-uniformity, which the spatial stage would paint onto the image."""
        may_vary = self.has_intensities and not self.is_uniform and self.bins.count > _FEW_BINS
        field = estimate_bias(Patches(self.scan), only_if_shown=True) if may_vary else None
        if field is None or field.may_be_anatomy:
            return self.bins
        uniform = partial(field.removed_from_layers, self.scan.values)
        return self.bins.with_codes(encode(self.scan, self.bins.edges[1:-1], uniform))

    def notes(self, image: Scan) -> tuple[Note, ...]:
        if self.scan.voxels == image.voxels:
            return self.scan.notes
        percent = 1000 * self.scan.voxels // image.voxels / 10
        overlap = (
            f"The control has data for {percent:g} % of the image's voxels. "
            "Only that overlap was counted; the rest is labelled from the image alone."
        )
        return (*self.scan.notes, Note(overlap, "excluded"))


def joint_table(image: Scan, scan: Scan, settings: Settings, progress: Progress) -> tuple[Bins, Control, np.ndarray]:
    """The image's bins, `scan` as its control, and the voxels by the bins of both."""
    is_plain = len(scan.channels) == 1 and scan.included is None and not settings["control_is_labels"]
    if is_plain and image.values.dtype == scan.values.dtype == np.uint8:
        # One pass over two images of bytes gives both histograms and the table.
        pairs = joint_counts(image.values, scan.values, (256, 256), progress)
        bins, control_bins = (
            Distribution(each, counts).bins(settings["bins"], CLASS_BINS, settings["binning"])
            for each, counts in ((image, pairs.sum(axis=1)), (scan, pairs.sum(axis=0)))
        )
        columns = pool_rows(pairs.T, control_bins.by_atom(np.arange(256)))
        table = np.ascontiguousarray(pool_rows(columns.T, bins.by_atom(np.arange(256))))
        return bins, Control(scan, control_bins), table
    bins = bins_of(image, settings, CLASS_BINS)
    progress(0.3)
    control = Control.of(scan, settings)
    shape = (bins.count, control.bins.count)
    return bins, control, joint_counts(bins.codes, control.bins.codes, shape, progress.part(0.6, 1))
