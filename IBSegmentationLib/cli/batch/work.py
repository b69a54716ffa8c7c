"""What a worker does with one case."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__
from ...errors import InputError
from ...notes import doubts
from ...progress import SILENT
from ..case import Case, CaseFiles, check_case, read_case
from ..options import option_for
from ..reading import FileVolume, HeaderQuotingError
from ..runs import segment_case
from ..terminal import OUT_OF_MEMORY
from ..writing.outputs import check_outputs
from ..writing.report import read_report, source_entry
from . import FORMATS
from .ledger import Ledger

_ENDINGS = {".png", ".change.nrrd", ".confidence.nrrd", ".h5"} | {
    f"{role}.{suffix}" for role in ("", ".control") for suffix in FORMATS
}


@dataclass(frozen=True)
class Verdict:
    """How a case ended. Without a `report` it failed, and `message` says why."""

    report: dict[str, Any] | None
    message: str = ""
    reused: bool = False

    @property
    def warnings(self) -> list[str]:
        """The message, and the notes that call the result into question."""
        return [*filter(None, [self.message]), *(self.report["doubts"] if self.report else [])]


def process(case: Case, stem: str, overwrite: bool) -> Verdict:
    """Bring a case's files up to date. It may be repeated at any point, as Dask does when it loses a worker.

    Errors come back as text, so that no traceback takes a file's header into a cluster's logs.
    """
    try:
        return _process(case, stem, overwrite)
    except HeaderQuotingError as error:
        return Verdict(None, error.without_quotes)
    except InputError as error:
        return Verdict(None, error.worded(option_for))
    except OSError as error:
        return Verdict(None, str(error))
    except UnicodeEncodeError:
        return Verdict(None, "This system's file names cannot hold its name. Set PYTHONUTF8=1, or rename the case.")
    except MemoryError:
        return Verdict(None, OUT_OF_MEMORY)
    except Exception as error:
        return Verdict(None, f"Unexpected {type(error).__name__}: {error}. Run this case alone to see the details.")


def _process(case: Case, stem: str, overwrite: bool) -> Verdict:
    assert case.report
    folder = case.report.parent
    if not folder.is_dir():
        raise InputError(f"The worker cannot see {folder}. Every worker needs the same files at the same paths.")
    ledger = Ledger(folder, stem)
    scans = read_case(case)
    request = _request(case, scans)
    origins = {_place(source_entry(case.images[0])), _digest("", scans.images[:1])}
    ledger.add_origins(request, origins)
    outdated = [path for path in case.outputs if request not in ledger.requests_behind(path)]
    edited = [path for path in outdated if ledger.is_foreign(path)]
    # Where the result itself stands, edits to its files stay, and only what is missing is written.
    stands = case.report not in outdated
    kept = edited if stands and not overwrite else []
    message = " ".join(f"{path.name} has been edited and was kept; the volumes are from before that." for path in kept)
    due = [path for path in outdated if path not in kept] if stands else case.outputs
    if case.change_map in due:  # The report names it, and the picture shows it.
        due += [path for path in (case.preview, case.report) if path and path not in (*due, *kept)]
    if not due:
        return Verdict(read_report(case.report), message, reused=True)

    check_outputs(due, [*case.inputs, *scans.members], overwrite=True, staging=ledger.folder)
    if not overwrite:
        ledger.check_replaceable(due)
        _check_same_image(case.report, stem, ledger, origins)
    report, writers = segment_case(case, scans, SILENT)
    ledger.write({path: writers[path] for path in due}, request, overwrite)
    _remove_superseded(folder, stem, ledger, request, case)
    return Verdict(report, message)


def _request(case: Case, scans: CaseFiles) -> str:
    """A digest of all that decides the result. It covers the voxels, not the files, which may be several or copies."""
    asked = (__version__, case.method, check_case(case), case.align, len(scans.images), len(scans.controls))
    outlines = scans.plan.outlines if scans.plan else {}
    layers = list(dict.fromkeys(each.layer for each in outlines.values()))
    planned = [(key, each.category, each.label, layers.index(each.layer)) for key, each in outlines.items()]
    # What the outputs copy from a header, and whether it gave cause for doubt.
    headers = [(each.has_orientation, each.nrrd_unit, len(doubts(each.notes))) for each in scans.all]
    matrices = [value.tolist() for each in scans.all for value in (each.nifti_placement or {}).values()]
    sources = []
    if case.output.suffix == ".dcm":
        from ..writing.dicom_seg import identity_of

        sources = [identity_of(each.dicom) for each in (scans.images[0], *scans.controls) if each.dicom]
    text = ascii((*asked, bool(scans.mask) or case.mask, planned, case.output.suffixes, headers, matrices, sources))
    return _digest(text, [*scans.all, *(FileVolume(each.voxels, each.ijk_to_ras) for each in layers)])


def _place(source: dict[str, Any]) -> str:
    """A digest of where an image lies, from its entry in a report."""
    return _digest(ascii((os.path.realpath(source["path"]), source["frame"], source["series"])), [])


def _digest(text: str, scans: Sequence[FileVolume]) -> str:
    digest = hashlib.sha256(text.encode())
    for volume in scans:
        looks = (volume.voxels.shape, volume.voxels.dtype.str, volume.ijk_to_ras.tolist(), volume.categories)
        digest.update(repr((*looks, volume.has_size)).encode())
        digest.update(np.ascontiguousarray(volume.voxels).data)
    return digest.hexdigest()[:24]


def _check_same_image(report: Path, stem: str, ledger: Ledger, origins: set[str]) -> None:
    """Spare the results of a namesake. An image stays the same one while it keeps either its place or its voxels."""
    reported = ledger.requests_behind(report)

    def origins_of(request: str) -> set[str]:
        return ledger.origins_of(request) or (_places_in(report) if request in reported else set())

    for path in (report, *(report.with_name(f"{stem}{ending}") for ending in sorted(_ENDINGS))):
        requests = ledger.requests_behind(path)
        if requests and not any(origins & origins_of(request) for request in requests):
            raise InputError(
                f"{path} was made from another image, for a case of the same name. "
                "Rename this case, choose another output folder, or add --overwrite to replace it."
            )


def _places_in(report: Path) -> set[str]:
    """Where a report says that its image lay, and where that is now if it has moved together with the results."""
    stored = read_report(report)
    image, folder = stored["inputs"]["images"][0], Path(stored["segmentations"][0]["output"]).parent
    places = {_place(image)}
    with suppress(ValueError):  # They lay on different drives.
        places.add(_place(image | {"path": report.parent / os.path.relpath(image["path"], folder)}))
    return places


def _remove_superseded(folder: Path, stem: str, ledger: Ledger, request: str, case: Case) -> None:
    """Remove what earlier settings gave and these do not, such as a change map, lest it pass for current."""
    for path in {folder / f"{stem}{ending}" for ending in _ENDINGS} - {*case.outputs, *case.inputs}:
        requests = ledger.requests_behind(path)
        if requests and request not in requests:
            path.unlink()
