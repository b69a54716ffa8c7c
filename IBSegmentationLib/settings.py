"""Every method and setting, declared once for the library, the panel, the effect and the command line.

Only the standard library is imported here, so that building a panel or printing help stays instant.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from .errors import InputError, UnknownSettingError

Settings = dict[str, Any]

MAX_VOXELS = 2**31 - 1
MAX_BINS = 1024
MAX_CHANNELS = 9
MAX_REGIONS = 10_000_000
# A voxel has changed when its value in a change map is above this.
CHANGED_ABOVE = 0.5
# What can be found in a scan without help: as a mask, or as named tissues.
ANATOMIES = ("brain", "body")


@dataclass(frozen=True)
class Method:
    """A way to segment, and the inputs that it takes. `count` names the setting that holds its number of segments.

    The image may be several volumes with `takes_channels`. The control may be several, or a segmentation, with
    `takes_any_control`. With `labels_control` the control is segmented too.
    """

    name: str
    task: str
    published_as: str
    count: str
    needs_control: bool = False
    takes_channels: bool = False
    takes_any_control: bool = False
    labels_control: bool = False

    def check_control(self, is_given: bool) -> None:
        if self.needs_control and not is_given:
            raise InputError(f"The {self.name} method needs a control: a second volume of the same anatomy.")
        if is_given and not self.needs_control:
            raise InputError(
                f"The {self.name} method takes no control. Leave it out, or choose one-sided or co-cluster."
            )

    def reapplied(self, has_control: bool) -> "Method":
        """What the method takes when its classes are applied to another scan."""
        self.check_control(has_control or self.needs_control)
        return replace(self, takes_any_control=True, labels_control=False)


# fmt: off
METHODS = {
    method.name: method
    for method in (
        Method("split-merge", "Regions of one volume", "Split-and-merge (Bardera et al. 2009, III)", "regions",
               takes_channels=True),
        Method("histogram", "Tissue classes of one volume", "Histogram clustering (Bardera et al. 2009, IV)",
               "classes"),
        Method("one-sided", "Classes guided by a second volume", "One-sided clustering (Bardera et al. 2009, V-A)",
               "classes", needs_control=True, takes_any_control=True),
        Method("co-cluster", "Both volumes together", "Co-clustering (Bardera et al. 2009, V-B)", "classes",
               needs_control=True, labels_control=True),
    )
}
# fmt: on
# The first stage on its own, offered for arrays only.
SPLIT = Method("split", "Boxes of one volume", "Splitting (Bardera et al. 2009, III-A)", "regions", takes_channels=True)

_SEGMENTING = tuple(METHODS)
_ALL = ("split", *METHODS)
_CLASS_METHODS = ("histogram", "one-sided", "co-cluster")
_SPLIT_FIRST = ("split-merge", "histogram")


@dataclass(frozen=True)
class Setting:
    """One keyword.

    A value is of type `kind` and between `minimum` and `maximum`, or one of the words in `choices`, or None where
    `none_means` says what that stands for. The methods in `paired_in` also take a pair: one value for each image.
    """

    name: str
    title: str
    help: str
    kind: type
    methods: tuple[str, ...]
    default: Any = None
    minimum: float = -math.inf
    maximum: float = math.inf
    choices: tuple[str, ...] = ()
    none_means: str = ""
    paired_in: tuple[str, ...] = ()
    expert: bool = True

    def checked(self, value: Any, method: str) -> Any:
        """The value in plain Python types, or an `InputError` that says what is allowed."""
        if method in self.paired_in and isinstance(value, (tuple, list)) and len(value) == 2:
            if None in value and self.default is None:
                raise InputError(f"{{{self.name}}} needs a value for each of the two images, not {value!r}.", self.name)
            return tuple(self._checked_one(each) for each in value)
        return self._checked_one(value)

    def _checked_one(self, value: Any) -> Any:
        if getattr(value, "shape", None) == ():
            value = value.item()
        if (value is None and self.none_means) or (isinstance(value, str) and value in self.choices):
            return value
        if isinstance(value, bool):
            if self.kind is bool:
                return value
        elif self.kind in (int, float):
            number: Any = value
            if isinstance(value, Integral if self.kind is int else Real) and self.minimum <= number <= self.maximum:
                return self.kind(number)
        raise InputError(f"{{{self.name}}} must be {self._allowed()}, not {value!r}.", self.name)

    def _allowed(self) -> str:
        allowed = [repr(choice) for choice in self.choices]
        if self.kind is bool:
            allowed += ["True", "False"]
        elif self.kind is not str:
            noun = "a whole number" if self.kind is int else "a number"
            bounded = math.isfinite(self.maximum)
            allowed.append(f"{noun} from {self.minimum:,} to {self.maximum:,}" if bounded else noun)
        return " or ".join(allowed)


# fmt: off
SETTINGS = {
    setting.name: setting
    for setting in (
        Setting("regions", "Regions", "How many regions to make.",
                int, ("split", "split-merge"), minimum=1, maximum=MAX_REGIONS, none_means="automatic", expert=False),
        Setting("classes", "Classes", "How many classes to make.",
                int, _CLASS_METHODS, minimum=1, maximum=MAX_BINS, none_means="automatic", paired_in=("co-cluster",),
                expert=False),
        Setting("mir", "MIR threshold",
                "Make the fewest segments that keep this share of the mutual information. A higher share gives more "
                "segments, not better ones.",
                float, _ALL, minimum=0, maximum=1, none_means="not used", expert=False),
        Setting("refine", "Refine",
                "Decide each voxel from its neighbours and the control too. Off gives raw intervals or boxes.",
                bool, _SEGMENTING, default=True, expert=False),
        Setting("correct_bias", "Correct MR non-uniformity",
                "Estimate and remove the slow change of brightness across an MR scan. With auto, that is part "
                "of refining, and done only if the scan shows such a change.",
                bool, _CLASS_METHODS, default="auto", choices=("auto",), expert=False),
        Setting("control_is_labels", "Control is a segmentation",
                "The control's values are categories, not intensities.",
                bool, ("one-sided",), default=False),
        Setting("total_classes", "Classes in total",
                "How many classes to make in both volumes together; the method shares them out.",
                int, ("co-cluster",), minimum=2, maximum=2 * MAX_BINS, none_means="not used"),
        Setting("max_loss", "Largest loss", "Stop merging before a step that loses more than this many bits.",
                float, _SEGMENTING, minimum=0, maximum=32, none_means="not used"),
        Setting("max_error", "Largest error",
                "Make the fewest boxes (when making regions) or classes whose probability of error is at most this.",
                float, ("split", "split-merge", "histogram", "one-sided"), minimum=0, maximum=1,
                none_means="not used"),
        Setting("split_mir", "Splitting MIR",
                "Split until the boxes hold this share of the image's information. The papers use 0.8, which is slow "
                "in 3-D.",
                float, _SPLIT_FIRST, minimum=0, maximum=1, none_means="not used"),
        Setting("split_regions", "Boxes", "Split into this many boxes before merging.",
                int, _SPLIT_FIRST, minimum=1, maximum=MAX_REGIONS, none_means="automatic"),
        Setting("merge_regions", "Guiding regions",
                "Merge the boxes into this many regions, which then guide the classes.",
                int, ("histogram",), default=100, minimum=2, maximum=MAX_REGIONS, none_means="no merging"),
        Setting("partition", "Partition",
                "Cut each box once at the best place (bsp), or in the middle of every axis (quadtree).",
                str, ("split", *_SPLIT_FIRST), default="bsp", choices=("bsp", "quadtree")),
        Setting("bins", "Bins", "The most intensity bins to use. Automatic is 256 for classes and 32 for regions.",
                int, _ALL, minimum=2, maximum=MAX_BINS, none_means="automatic"),
        Setting("binning", "Binning",
                "Bins that follow the histogram and ignore outliers (auto), or of equal width (uniform).",
                str, _ALL, default="auto", choices=("auto", "uniform")),
        Setting("padding", "Padding",
                "A value that means \"no data\" and is left out. With auto, it is the value that surrounds the image, "
                "and the air and table round the patient are left out too.",
                float, _ALL, default="auto", choices=("auto",), none_means="no padding",
                paired_in=("one-sided", "co-cluster")),
        Setting("solver", "Solver",
                "The best intervals and batched merging (auto), or the papers' exact order (greedy).",
                str, _SEGMENTING, default="auto", choices=("auto", "greedy")),
    )
}
# fmt: on

# The settings that can end each stage of a method, the final stage first. A stage takes one at most.
STOPS: dict[str, tuple[tuple[str, ...], ...]] = {
    "split": (("regions", "mir", "max_error"),),
    "split-merge": (("regions", "mir", "max_loss"), ("split_regions", "split_mir", "max_error")),
    "histogram": (("classes", "mir", "max_loss", "max_error"), ("split_regions", "split_mir")),
    "one-sided": (("classes", "mir", "max_loss", "max_error"),),
    "co-cluster": (("classes", "total_classes", "mir", "max_loss"),),
}

# Starting points for kinds of scan. `preset` picks out the settings that a method has.
PRESETS: dict[str, dict[str, Any]] = {
    "CT": {"correct_bias": False},
    "MR": {"correct_bias": True},
    "As published": {
        "bins": 256,
        "binning": "uniform",
        "solver": "greedy",
        "padding": None,
        "refine": False,
        "split_mir": 0.8,
        "merge_regions": 100,
    },
}


def preset(name: str, method: str) -> dict[str, Any]:
    return {key: value for key, value in PRESETS[name].items() if method in SETTINGS[key].methods}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]


def settings_of(method: str) -> list[Setting]:
    return [setting for setting in SETTINGS.values() if method in setting.methods]


def resolve(method: str, given: Mapping[str, Any]) -> Settings:
    """All of a method's settings: those given, checked, and the defaults for the rest."""
    known = {setting.name: setting for setting in settings_of(method)}
    for name in given:
        if name not in known:
            raise UnknownSettingError(f"The {method} method has no setting {name!r}. It has {', '.join(known)}.")
    values = {name: setting.checked(given.get(name, setting.default), method) for name, setting in known.items()}
    for stage in STOPS[method]:
        stops = [name for name in stage if values[name] is not None]
        if len(stops) > 1:
            named = " and ".join(f"{{{stop}}}" for stop in stops)
            raise InputError(f"{named} each say when to stop. Give only one of them.", *stops)
    return values


def layered(method: str, *layers: Mapping[str, Any]) -> Settings:
    """Each layer over those before it. A stage takes one stop, so giving one withdraws that stage's earlier ones."""
    settings: Settings = {}
    for layer in layers:
        stopped = [stage for stage in STOPS[method] if any(layer.get(stop) is not None for stop in stage)]
        settings = {name: value for name, value in settings.items() if not any(name in stage for stage in stopped)}
        settings |= layer
    return settings


def paddings(settings: Mapping[str, Any]) -> tuple[Any, Any]:
    """The padding of the image and of the control."""
    padding = settings["padding"]
    image, control = padding if isinstance(padding, tuple) else (padding, padding)
    # What surrounds the segments of a segmentation is a category like any other.
    return image, None if control == "auto" and settings.get("control_is_labels") else control
