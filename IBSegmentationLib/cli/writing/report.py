"""The report of one case. It holds no name or ID of a patient."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ...jobs.segmenting import Outcome
from ..reading import FileVolume, Source

FORMAT_VERSION = 1
# The reports of version 0.1.0 do not list their doubts, which are the notes that begin like this.
_UNLISTED_DOUBTS = ("Not confident", "The two volumes look misaligned", "The control shares no information")


def source_entry(source: Source) -> dict[str, Any]:
    return {"path": str(source.path), "frame": source.frame, "series": source.series}


def segmentation_entry(scan: FileVolume, outcome: Outcome, output: Path | None, side: int) -> dict[str, Any]:
    """`side` is 0 for the image and 1 for a co-clustered control."""
    result = outcome.result
    changed = outcome.changed
    statistics = result.statistics
    columns = (statistics.voxels, statistics.mean, statistics.minimum, statistics.maximum)
    ranges = [None] * result.count if result.ranges is None else result.ranges.tolist()
    voxel_millilitres = scan.voxel_millilitres if scan.has_size else None
    rows = zip(outcome.segments, ranges, *(column.tolist() for column in columns), strict=True)
    return {
        "output": output and str(output),
        "size": scan.shape[::-1],
        "ijk_to_ras": scan.ijk_to_ras.tolist(),
        "count": int(result.count),
        "suggested_count": int(np.ravel(result.suggested)[side]),
        "mir": float(result.mir),
        "efficiency": float(result.efficiency),
        "thresholds": None if result.thresholds is None else result.thresholds.tolist(),
        "excluded_voxels": result.labels.size - int(statistics.voxels.sum()),
        "changed_voxels": None if changed is None else int(np.count_nonzero(changed)),
        "changed_ml": outcome.changed_millilitres if scan.has_size else None,
        "segments": [
            {
                "label": segment.label,
                "id": segment.id,
                "name": segment.name,
                "colour": "#" + bytes(round(255 * part) for part in segment.colour).hex(),
                "voxels": voxels,
                "volume_ml": voxel_millilitres and voxels * voxel_millilitres,
                "mean": mean if voxels else None,
                "minimum": minimum if voxels else None,
                "maximum": maximum if voxels else None,
                "range": bounds,
            }
            for segment, bounds, voxels, mean, minimum, maximum in rows
        ],
    }


def write_report(report: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


def read_report(path: Path) -> dict[str, Any]:
    report = json.loads(path.read_bytes())
    return {"doubts": [note for note in report["notes"] if note.startswith(_UNLISTED_DOUBTS)]} | report
