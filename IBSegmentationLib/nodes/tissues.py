"""Masks and named tissues of volume nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..image.masks import survey_of
from ..image.survey import check_anatomy
from ..jobs.segmenting import Outcome
from ..jobs.tissues import find_volume_mask, find_volume_tissues
from ..progress import Callback
from ..volumes.segments import Segment, label_colour
from .geometry import Node
from .inputs import SEGMENTATION_NODE, channels_of, check_is_one_image, volume_input
from .jobs import Job, read_job
from .results import NodeResult, check_output, commit
from .segmentations import write_labels


@dataclass(frozen=True)
class TissueJob(Job):
    """What `prepare_tissues` returns. `commit` writes its outcome."""

    def run(self, progress: Callback | None = None) -> tuple[Outcome, ...]:
        (image,), anatomy = self.image_channels, self.settings["anatomy"]
        anatomy = anatomy or ("body" if survey_of(image, "the image").is_ct else "brain")
        return (find_volume_tissues(image, anatomy, self.control_channels, self.mask, progress=progress),)


def find_tissues(
    volume: Node,
    anatomy: str | None = None,
    *,
    control: Any = None,
    mask: Any = None,
    output: Node | None = None,
    overwrite: bool = False,
    progress: Callback | None = None,
) -> NodeResult:
    """Segment the named tissues of an MR head ("brain") or of a CT ("body").

    Without `anatomy`, a scan in Hounsfield units is a body and any other a head. See `segment` for the other arguments.
    """
    job = prepare_tissues(volume, anatomy, control=control, mask=mask)
    if output is not None:
        check_output(output)
    return commit(job, job.run(progress), output, overwrite=overwrite)[0]


def prepare_tissues(volume: Node, anatomy: str | None = None, *, control: Any = None, mask: Any = None) -> TissueJob:
    """Check the inputs and copy them out of the scene. Call it on the main thread."""
    if anatomy is not None:
        check_anatomy(anatomy)
    return TissueJob(
        **vars(read_job(volume, "one-sided" if control else "histogram", control, mask, {"anatomy": anatomy}))
    )


def find_mask(volume: Node, anatomy: str, *, progress: Callback | None = None) -> Node:
    """A new segmentation node with one segment, the "brain" or the "body", which is yours to edit and use as a mask."""
    image = volume_input(volume, "volume").copy
    check_is_one_image(image)
    inside = find_volume_mask(channels_of(image)[0], anatomy, progress=progress).voxels
    scene, name = volume.GetScene(), anatomy.capitalize()
    node = scene.AddNewNodeByClass(SEGMENTATION_NODE, scene.GenerateUniqueName(f"{volume.GetName()} {anatomy}"))
    write_labels(node, inside.view(np.uint8), volume, [Segment(name, 1, name, label_colour(1), {})])
    node.CreateDefaultDisplayNodes()
    return node
