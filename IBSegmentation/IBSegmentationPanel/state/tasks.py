"""What the panel offers to do, and the nodes that each task takes."""

from IBSegmentationLib.settings import METHODS, Method

# The jobs are declared as the methods are, but have no settings, count or preview: one button does them.
TISSUES = Method("tissues", "Tissues of a head or a body", "Named tissues of an MR head or of a CT", count="")
UPDATE = Method("update-plan", "Update a plan during surgery", "Brain shift, cavity and residual tumour", count="")
TASKS = {job.name: job for job in (TISSUES, UPDATE)} | METHODS

VOLUMES = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode"]
LABELS = ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"]
CHANNELS = ("channel_1", "channel_2", "channel_3")
OUTPUT_OF = {"volume": "output", "control": "control_output"}
UPDATE_ROLES = ("volume", "preoperative", "plan")

# The exact classes of node that can play each role. Most roles are named after the arguments of the `nodes` functions.
NODE_CLASSES = {
    "volume": VOLUMES,
    "control": VOLUMES + LABELS,
    **dict.fromkeys(CHANNELS, VOLUMES),
    "preoperative": VOLUMES,
    "plan": LABELS,
    "mask": [*LABELS, "vtkMRMLMarkupsROINode"],
    "output": LABELS,
    "control_output": LABELS,
}
