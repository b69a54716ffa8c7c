"""The report of one case. It holds no name or ID of a patient."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ...jobs.segmenting import Outcome
from ...volumes.segments import Segment
from ..reading import FileVolume, Source

FORMAT_VERSION = 1
# The reports of version 0.1.0 do not list their doubts, which are the notes that begin like this.
_UNLISTED_DOUBTS = ("Not confident", "The two volumes look misaligned", "The control shares no information")


def source_entry(source: Source) -> dict[str, Any]:
    return {"path": str(source.path), "frame": source.frame, "series": source.series}


def grid_entry(scan: FileVolume, output: Path | None) -> dict[str, Any]:
    return {"output": output and str(output), "size": scan.shape[::-1], "ijk_to_ras": scan.ijk_to_ras.tolist()}


def segment_entry(segment: Segment, voxels: int, scan: FileVolume) -> dict[str, Any]:
    return {
        "label": segment.label,
        "id": segment.id,
        "name": segment.name,
        "colour": "#" + bytes(round(255 * part) for part in segment.colour).hex(),
        "voxels": voxels,
        "volume_ml": voxels * scan.voxel_millilitres if scan.has_size else None,
    }


def segmentation_entry(
    scan: FileVolume, outcome: Outcome, output: Path | None, side: int, *, with_change: bool
) -> dict[str, Any]:
    """`side` is 0 for the image and 1 for a co-clustered control."""
    result, statistics = outcome.result, outcome.result.statistics
    changed = outcome.changed if with_change else None
    intensities = np.column_stack([statistics.mean, statistics.minimum, statistics.maximum]).tolist()
    rows = zip(outcome.segments, statistics.voxels.tolist(), intensities, strict=True)
    return grid_entry(scan, output) | {
        "count": int(result.count),
        "suggested_count": int(np.ravel(result.suggested)[side]),
        "mir": float(result.mir),
        "efficiency": float(result.efficiency),
        "thresholds": None if result.thresholds is None else result.thresholds.tolist(),
        "excluded_voxels": result.labels.size - int(statistics.voxels.sum()),
        "changed_voxels": None if changed is None else int(np.count_nonzero(changed)),
        "changed_ml": outcome.changed_millilitres if with_change and scan.has_size else None,
        "segments": [
            segment_entry(segment, voxels, scan)
            | dict(zip(("mean", "minimum", "maximum"), values if voxels else [None] * 3, strict=True))
            | {"range": values[1:] if voxels and result.thresholds is not None else None}
            for segment, voxels, values in rows
        ],
    }


def write_report(report: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


def read_report(path: Path) -> dict[str, Any]:
    report = json.loads(path.read_bytes())
    doubts = [note for note in report["notes"] if note.startswith(_UNLISTED_DOUBTS)]
    return {"doubts": doubts, "change_map": None} | report
