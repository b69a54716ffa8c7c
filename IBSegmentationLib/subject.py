"""A scan to be labelled, its control, and what is measured on them whatever the count."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from .binning import Bins, Distribution, encode
from .channels import channel_bins
from .errors import InputError
from .information import joint_counts, pool_rows
from .progress import Progress
from .refinement.bias import estimate_bias
from .refinement.classes import ClassRefiner
from .refinement.patches import Patches
from .scan import Scan
from .settings import MAX_BINS, Settings

CLASS_BINS = 256
# A control with no more bins than this is too coarse to show a smooth field.
_FEW_BINS = 32


class Subject:
    """`control` lies on the scan's crop. Non-uniformity is removed from the scan here, if the settings ask for it."""

    def __init__(self, scan: Scan, control: Scan | None, settings: Settings) -> None:
        self.control, self._settings = control, settings
        self.scan = corrected(scan) if settings.get("correct_bias") else scan

    @property
    def notes(self) -> tuple[str, ...]:
        if self.control is None:
            return self.scan.notes
        notes = self.scan.notes + self.control.notes
        if self.control.voxels == self.scan.voxels:
            return notes
        percent = 1000 * self.control.voxels // self.scan.voxels / 10
        return (
            *notes,
            f"The control has data for {percent:g} % of the image's voxels. "
            "Only that overlap was counted; the rest is labelled from the image alone.",
        )

    @property
    def control_has_intensities(self) -> bool:
        return (
            self.control is not None and len(self.control.channels) == 1 and not self._settings.get("control_is_labels")
        )

    @cached_property
    def control_bins(self) -> Bins:
        assert self.control is not None
        if not self._settings.get("control_is_labels"):
            return bins_of(self.control, self._settings, CLASS_BINS)
        if len(self.control.channels) > 1:
            raise InputError("A segmentation must be the only control. Leave out the other volumes.")
        bins = Distribution(self.control).bins(MAX_BINS, MAX_BINS, "uniform")
        if np.any(bins.lowest != bins.highest):
            raise InputError(
                f"The control has more than {MAX_BINS:,} labels. If it holds intensities, do not say it is labels."
            )
        return bins

    def joint_table(self, progress: Progress) -> tuple[Bins, np.ndarray]:
        """The scan's bins, and its voxels by those and by `control_bins`."""
        scan, control = self.scan, self.control
        assert control is not None
        if (
            self.control_has_intensities
            and control.included is None
            and scan.values.dtype == control.values.dtype == np.uint8
        ):
            # One pass over two images of bytes gives both histograms and the table.
            pairs = joint_counts(scan.values, control.values, (256, 256), progress)
            bins, self.control_bins = (
                Distribution(each, counts).bins(self._settings["bins"], CLASS_BINS, self._settings["binning"])
                for each, counts in ((scan, pairs.sum(axis=1)), (control, pairs.sum(axis=0)))
            )
            columns = pool_rows(pairs.T, self.control_bins.by_atom(np.arange(256)))
            return bins, np.ascontiguousarray(pool_rows(columns.T, bins.by_atom(np.arange(256))))
        bins = bins_of(scan, self._settings, CLASS_BINS)
        progress(0.3)
        shape = (bins.count, self.control_bins.count)
        return bins, joint_counts(bins.codes, self.control_bins.codes, shape, progress.part(0.6, 1))

    @cached_property
    def guide(self) -> Bins | None:
        """The control's bins without its own non-uniformity, which the spatial stage would paint onto the image."""
        if self.control is None:
            return None
        bins = self.control_bins
        field = (
            estimate_bias(Patches(self.control)) if self.control_has_intensities and bins.count > _FEW_BINS else None
        )
        if field is None:
            return bins
        uniform = partial(field.removed_from_layers, self.control.values)
        return bins.with_codes(encode(self.control, bins.edges[1:-1], uniform))

    def bin_control_as(self, other: "Subject", bins: Bins) -> None:
        """Takes over the bins of `other`, which is this one's control on its own grid."""
        assert self.control is not None
        is_corrected = other.scan.uncorrected is not None
        if self.control.values is not other.scan.given_values or self.control.included is not other.scan.included:
            control = corrected(self.control) if is_corrected else self.control
            bins = bins.with_codes(encode(control, bins.edges[1:-1]))
        self.control_bins = bins
        if is_corrected:
            self.guide = bins

    @cached_property
    def refiner(self) -> ClassRefiner:
        return ClassRefiner(self.scan, self.guide)


def corrected(scan: Scan) -> Scan:
    """Without MR non-uniformity, and with a note on it."""
    field = estimate_bias(Patches(scan))
    if field is None:
        return scan.noting(
            "Non-uniformity was not corrected: that needs an MR scan with some hundred voxels of tissue."
        )
    low, high = field.range
    return replace(scan, channels=(field.removed_from(scan.values),), uncorrected=scan.values).noting(
        f"Non-uniformity from {low - 1:+.0%} to {high - 1:+.0%} was removed. Thresholds apply to the corrected image."
    )


def bins_of(scan: Scan, settings: Settings, default: int) -> Bins:
    if len(scan.channels) > 1:
        return channel_bins(scan, settings["bins"] or default, settings["binning"])
    return Distribution(scan).bins(settings["bins"], default, settings["binning"])


def varied(bins: Bins, name: str = "The image") -> Bins:
    if bins.count == 1:
        raise InputError(f"{name} is constant where it counts. At least two different values are needed.")
    return bins
