"""The report of one case. It holds nothing from a file's header but the grid."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..pipeline import Outcome
from ..settings import CHANGED_ABOVE
from .reading import Scan, Source

FORMAT_VERSION = 1


def source_entry(source: Source) -> dict[str, Any]:
    return {"path": str(source.path), "frame": source.frame, "series": source.series}


def segmentation_entry(scan: Scan, outcome: Outcome, output: Path | None, side: int) -> dict[str, Any]:
    """`side` is 0 for the image and 1 for a co-clustered control."""
    result = outcome.result
    changed = None if result.change is None else int(np.count_nonzero(result.change > CHANGED_ABOVE))
    statistics = result.statistics
    columns = (statistics.voxels, statistics.mean, statistics.minimum, statistics.maximum)
    ranges = [None] * result.count if result.ranges is None else result.ranges.tolist()
    voxel_millilitres = scan.volume.voxel_millilitres if scan.has_size else None
    rows = zip(outcome.segments, ranges, *(column.tolist() for column in columns), strict=True)
    return {
        "output": output and str(output),
        "size": scan.volume.shape[::-1],
        "ijk_to_ras": scan.volume.ijk_to_ras.tolist(),
        "count": int(result.count),
        "suggested_count": int(np.ravel(result.suggested)[side]),
        "mir": float(result.mir),
        "efficiency": float(result.efficiency),
        "thresholds": None if result.thresholds is None else result.thresholds.tolist(),
        "excluded_voxels": result.labels.size - int(statistics.voxels.sum()),
        "changed_voxels": changed,
        "changed_ml": None if changed is None or voxel_millilitres is None else changed * voxel_millilitres,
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
