"""Sorts the slices of a series into volumes, by what their headers say that they are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydicom.multival import MultiValue

from ....errors import InputError
from .stacking import Slice, places_of

_PARTS = {
    "magnitude": {"M", "MAGNITUDE", "M_FFE", "M_SE", "M_IR"},
    "phase": {"P", "PHASE", "PHASE MAP", "P_FFE"},
    "real": {"R", "REAL"},
    "imaginary": {"I", "IMAGINARY"},
}
# A reference picture comes alone, or as one for each of three planes.
_MOST_STRAYS = 3


@dataclass(frozen=True)
class _Trait:
    """Something in which the images at one position may differ.

    One that is `telling` makes them different images. The others may also change from slice to slice of one volume.
    """

    wording: str
    read: Callable[[Slice], Any]
    telling: bool = True

    def of(self, piece: Slice) -> tuple[Any, ...]:
        """Comparable with that of any other slice."""
        value = self.read(piece)
        values = value if isinstance(value, (list, tuple, MultiValue)) else [] if value in (None, "") else [value]
        return tuple((0, round(each, 3)) if isinstance(each, (int, float)) else (1, str(each)) for each in values)


@dataclass(frozen=True)
class Stack:
    """Slices of one kind. `name` tells it from the others of its series."""

    slices: list[Slice]
    name: str = ""


def _standard(group: str, *keywords: str) -> Callable[[Slice], Any]:
    def read(piece: Slice) -> Any:
        values = (piece.value(f"{group}Sequence", keyword) for keyword in keywords)
        return next((value for value in values if value is not None), None)

    return read


def _private(piece: Slice, group: int, creator: str, offset: int) -> Any:
    try:
        return piece.file.header.private_block(group, creator)[offset].value
    except KeyError:
        return None


def _image_type(piece: Slice) -> list[str]:
    groups = ("MRImageFrameType", "CTImageFrameType", "PETFrameType")
    found = (piece.value(f"{group}Sequence", "FrameType") for group in groups)
    value = next(filter(None, found), None) or piece.file.header.get("ImageType") or []
    return [value] if isinstance(value, str) else list(value)


def _part(piece: Slice) -> Any:
    """Which part of a complex signal it is, as a rank and a word."""
    words = {*_image_type(piece)[2:], piece.value("MRImageFrameTypeSequence", "ComplexImageComponent")}
    rank = _private(piece, 0x0043, "GEMS_PARM_01", 0x2F)  # GE numbers them in the same order.
    if rank not in range(len(_PARTS)):
        # A phase image may be marked as both.
        rank = max((rank for rank, own in enumerate(_PARTS.values()) if own & words), default=0)
    return rank, list(_PARTS)[rank]


def _derivation(piece: Slice) -> Any:
    words = _image_type(piece)
    return words[:1] != ["ORIGINAL"], " ".join(words)


def _b_value(piece: Slice) -> Any:
    of_ge = _private(piece, 0x0043, "GEMS_PARM_01", 0x39)
    values = (
        piece.value("MRDiffusionSequence", "DiffusionBValue"),
        _private(piece, 0x0019, "SIEMENS MR HEADER", 0x0C),
        _private(piece, 0x2001, "Philips Imaging DD 001", 0x03),
        of_ge[0] if isinstance(of_ge, MultiValue) else of_ge,
    )
    return next((value for value in values if isinstance(value, (int, float))), None)


def _gradient(piece: Slice) -> Any:
    item = (piece.value("MRDiffusionSequence", "DiffusionGradientDirectionSequence") or [piece.file.header])[0]
    value = item.get("DiffusionGradientOrientation") or _private(piece, 0x0019, "SIEMENS MR HEADER", 0x0E)
    return None if isinstance(value, bytes) else value


def _of_frame(keyword: str) -> Callable[[Slice], Any]:
    return lambda piece: (
        int(np.ravel(piece.file.header[keyword].value)[piece.frame]) if keyword in piece.file.header else None
    )


def _pet_time(piece: Slice) -> Any:
    index, count = (piece.file.header.get(keyword) for keyword in ("ImageIndex", "NumberOfSlices"))
    return (index - 1) // count + 1 if index and count else None


_DELAY = _Trait(
    "delay {} ms", _standard("CardiacSynchronization", "NominalCardiacTriggerDelayTime", "TriggerTime"), False
)
# Frames are in this order.
_ORDERING = (
    _Trait("{}", _part),
    _Trait("echo time {} ms", _standard("MREcho", "EffectiveEchoTime", "EchoTime")),
    _Trait("echo {}", _standard("MREcho", "EchoNumbers")),
    _Trait("{}", _derivation),
    _Trait("time point {}", _standard("FrameContent", "TemporalPositionIndex", "TemporalPositionIdentifier"), False),
)
# These give way to the scanner's own numbering, where that puts the volumes in an order.
_OTHERS = (
    _Trait("b {}", _b_value),
    _Trait("gradient {}", _gradient, False),
    _Trait("inversion time {} ms", _standard("MRModifier", "InversionTimes", "InversionTime"), False),
    _Trait("flip angle {}", _standard("MRTimingAndRelatedParameters", "FlipAngle"), False),
    _Trait("repetition time {} ms", _standard("MRTimingAndRelatedParameters", "RepetitionTime"), False),
    _Trait("{} kV", _standard("CTXRayDetails", "KVP"), False),
    _Trait("kernel {}", _standard("CTReconstruction", "ConvolutionKernel"), False),
    _Trait("cardiac phase {} %", _standard("CardiacSynchronization", "NominalPercentageOfCardiacPhase"), False),
    _Trait(
        "respiratory phase {} %", _standard("RespiratorySynchronization", "NominalPercentageOfRespiratoryPhase"), False
    ),
    _DELAY,
    _Trait("energy window {}", _of_frame("EnergyWindowVector"), False),
    _Trait("time slot {}", _of_frame("TimeSlotVector"), False),
    _Trait("time point {}", _pet_time, False),
    _Trait("at {} ms", _standard("FrameContent", "FrameReferenceTime"), False),
    _Trait("stack {}", _standard("FrameContent", "StackID"), False),
    _Trait("acquisition {}", _standard("FrameContent", "FrameAcquisitionNumber", "AcquisitionNumber"), False),
)


def _clock_time(piece: Slice) -> str:
    whole = _standard("FrameContent", "FrameAcquisitionDateTime", "AcquisitionDateTime")(piece)
    return str(whole or "".join(str(piece.file.header.get(f"Acquisition{part}") or "") for part in ("Date", "Time")))


def stacks_of(slices: list[Slice], origin: Path) -> tuple[list[Stack], int]:
    """The volumes of a series, each in the order of position, and the number of localisers that belong to none."""
    # A file that was copied twice counts once.
    slices = list({(_identity(piece), piece.frame, *piece.position): piece for piece in slices}.values())
    bundles: list[list[Slice]] = []
    for piece in [piece for piece in slices if not _is_localiser(piece)] or slices:
        bundle = next((bundle for bundle in bundles if bundle[0].is_parallel_to(piece)), None)
        if bundle is None:
            bundles.append(bundle := [])
        bundle.append(piece)
    bundles.sort(key=len, reverse=True)
    others = sum(map(len, bundles[1:]))
    if others <= min(_MOST_STRAYS, len(bundles[0]) - 2):
        bundles = bundles[:1]
    elif len(bundles[0]) == 1 and others:
        raise InputError(
            f"The slices in {origin} all differ in size or direction, as a localiser's or a rotating view's do, so "
            "they form no volume. Give another series, or one file."
        )
    stacks = []
    for bundle in bundles:
        name = "{} x {}, normal {:.2f} {:.2f} {:.2f}".format(*bundle[0].size, *bundle[0].normal.round(2) + 0.0)
        whole = Stack(bundle, name * (len(bundles) > 1))
        for part in _split(whole, _ORDERING):
            stacks += _as_numbered([each for rest in _split(part, _OTHERS) for each in _in_turn(rest, origin)])
    return stacks, len(slices) - sum(map(len, bundles))


def _identity(piece: Slice) -> tuple[str, int]:
    return str(piece.file.header.get("SOPInstanceUID") or piece.file.path), _number(piece)[0]


def _is_localiser(piece: Slice) -> bool:
    return not {"LOCALIZER", "SCOUT", "SCREEN SAVE"}.isdisjoint(piece.file.header.get("ImageType") or ())


def _split(stack: Stack, traits: Sequence[_Trait]) -> list[Stack]:
    places = places_of(stack.slices)
    repeats = max(map(len, places))
    for index, trait in enumerate(traits if repeats > 1 else ()):
        parts = defaultdict(list)
        for piece in stack.slices:
            parts[trait.of(piece)].append(piece)
        if 1 < len(parts) <= repeats and (
            trait.telling or all(len(places_of(own)) == len(places) for own in parts.values())
        ):
            named = (Stack(parts[value], _named(stack, trait, value)) for value in sorted(parts))
            return [each for part in named for each in _split(part, traits[index + 1 :])]
    return [stack]


def _named(stack: Stack, trait: _Trait, value: tuple[Any, ...]) -> str:
    words = [each for is_text, each in value if is_text] or [f"{each:g}" for _, each in value]
    return ", ".join(filter(None, [stack.name, trait.wording.format(" ".join(words) or "not given")]))


def _number(piece: Slice) -> tuple[int, int]:
    return int(piece.file.header.get("InstanceNumber") or 0), piece.frame


def _in_turn(stack: Stack, origin: Path) -> list[Stack]:
    """Images of one kind that share positions are repeats, which their times or else their numbers put in order."""
    places = places_of(stack.slices)
    if len({len(place) for place in places}) > 1:
        raise InputError(
            f"Some slice positions in {origin} occur more often than others. Keep one complete acquisition there."
        )
    if len(places[0]) == 1:
        return [Stack([piece for (piece,) in places], stack.name)]
    times: list[Callable[[Slice], Any]] = [_DELAY.of, _clock_time, _number]
    for time in times:
        if all(len(set(map(time, place))) == len(place) for place in places):
            ordered = [sorted(place, key=time) for place in places]
            volumes = [list(volume) for volume in zip(*ordered, strict=True)]
            if time is not _number or _follow_each_other(volumes) or _follow_each_other(ordered):
                return [Stack(volume, stack.name) for volume in volumes]
    raise InputError(
        f"{origin} has {len(places[0])} images at each position, and their headers do not say which belong together. "
        "Put the files of one volume in a folder of their own."
    )


def _follow_each_other(groups: list[list[Slice]]) -> bool:
    """Whether each group has a range of numbers to itself."""
    ranges = sorted((min(map(_number, group)), max(map(_number, group))) for group in groups)
    return all(earlier[1] < later[0] for earlier, later in pairwise(ranges))


def _as_numbered(stacks: list[Stack]) -> list[Stack]:
    ordered = sorted(stacks, key=lambda stack: _number(stack.slices[0]))
    pairs = (pair for a, b in pairwise(ordered) for pair in zip(a.slices, b.slices, strict=False))
    return ordered if all(_number(earlier) < _number(later) for earlier, later in pairs) else stacks
