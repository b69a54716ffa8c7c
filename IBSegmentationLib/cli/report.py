"""The report of one case. It holds nothing from a file's header but the grid."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..result import Result
from ..segments import Segment
from .reading import Scan

FORMAT_VERSION = 1


def segmentation_entry(scan: Scan, result: Result, segments: Sequence[Segment], output: Path | None) -> dict[str, Any]:
    statistics = result.statistics
    columns = (statistics.voxels, statistics.mean, statistics.minimum, statistics.maximum)
    ranges = [None] * result.count if result.ranges is None else result.ranges.tolist()
    voxel_millilitres = scan.volume.voxel_millilitres if scan.has_size else None
    rows = zip(segments, ranges, *(column.tolist() for column in columns), strict=True)
    return {
        "output": output and str(output),
        "size": scan.volume.shape[::-1],
        "ijk_to_ras": scan.volume.ijk_to_ras.tolist(),
        "count": int(result.count),
        "mir": float(result.mir),
        "efficiency": float(result.efficiency),
        "thresholds": None if result.thresholds is None else result.thresholds.tolist(),
        "excluded_voxels": result.labels.size - int(statistics.voxels.sum()),
        "segments": [
            {
                "label": segment.label,
                "id": segment.id,
                "name": segment.name,
                "colour": "#" + bytes(round(255 * part) for part in segment.colour).hex(),
                "voxels": voxels,
                "volume_ml": voxel_millilitres and voxels * voxel_millilitres,
                "mean": mean,
                "minimum": minimum,
                "maximum": maximum,
                "range": bounds,
            }
            for segment, bounds, voxels, mean, minimum, maximum in rows
        ],
    }


def write_report(report: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
