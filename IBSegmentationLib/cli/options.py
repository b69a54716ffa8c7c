"""Command-line options, made from the declarations of the settings."""

import argparse
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import ANATOMIES, METHODS, PRESETS, SETTINGS, Setting, layered, preset, settings_of

# The commands that are no method, but that a case can have in place of one.
TISSUES, UPDATE_PLAN = JOBS = ("tissues", "update-plan")

_PRESETS = {name.lower().replace(" ", "-"): name for name in PRESETS}
_SWITCH = {"yes": True, "true": True, "on": True, "1": True, "no": False, "false": False, "off": False, "0": False}


def option_for(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_settings(parser: argparse.ArgumentParser, method: str | None) -> None:
    """The options of one method or, for None, of them all."""
    usual = parser.add_argument_group("settings")
    expert = parser.add_argument_group("expert settings")
    usual.add_argument(
        "--preset",
        type=parse_preset,
        metavar="{" + ",".join(_PRESETS) + "}",
        help="Start from the settings for a kind of scan, or from those of the papers. Other options override them.",
    )
    for setting in settings_of(method) if method else SETTINGS.values():
        if not METHODS.keys() & setting.methods:
            continue
        taker = method or (*setting.paired_in, *setting.methods)[0]
        how: dict[str, Any] = (
            {"action": argparse.BooleanOptionalAction}
            if setting.kind is bool
            else {"type": partial(parse_setting, setting, taker), "metavar": _placeholder(setting, taker)}
        )
        (expert if setting.expert else usual).add_argument(
            option_for(setting.name), default=argparse.SUPPRESS, help=_help(setting, taker), **how
        )


def add_alignment(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--align", action="store_true", help="Register the control to the image first, rigidly.")
    group.add_argument(
        "--align-anyway",
        action="store_const",
        const="anyway",
        dest="align",
        help="Register, and move the control even if the pose is not confident.",
    )


def add_anatomy(group: argparse._ArgumentGroup, *, required: bool) -> None:
    group.add_argument(
        "--anatomy",
        choices=ANATOMIES,
        required=required,
        help="brain: fluid, grey and white matter in MR. body: lung and gas, fat, soft tissue and bone in CT.",
    )


def add_tumour(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--tumour",
        "--tumor",
        metavar="NAME",
        help="The plan's segment (its name or ID, or a labelmap's value) whose residual and resection to measure.",
    )


def parse_mask(text: str) -> Path | str:
    """An anatomy to be found, or a path. A folder of such a name is written ./brain."""
    return text.lower() if text.lower() in ANATOMIES else Path(text)


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in SETTINGS if name in options}


def over_preset(method: str, preset_name: str | None, *layers: Mapping[str, Any]) -> dict[str, Any]:
    return layered(method, preset(preset_name, method) if preset_name else {}, *layers)


def parse_preset(text: str) -> str:
    name = _PRESETS.get(re.sub(r"[\s_]+", "-", text.lower()))
    if name is None:
        raise argparse.ArgumentTypeError(f"must be {' or '.join(_PRESETS)}, not {text!r}.")
    return name


def parse_switch(text: str) -> bool:
    if text.lower() not in _SWITCH:
        raise argparse.ArgumentTypeError(f"must be yes or no, not {text!r}.")
    return _SWITCH[text.lower()]


def parse_setting(setting: Setting, method: str, text: str) -> Any:
    values = [_value(setting, word.strip()) for word in text.split(",")]
    try:
        if len(values) == 2 and method in setting.paired_in:
            return setting.checked(values, method)
        return setting.checked(values[0] if len(values) == 1 else text, method)
    except InputError as error:
        raise argparse.ArgumentTypeError(error.worded(lambda _: "").lstrip()) from error


def _value(setting: Setting, word: str) -> Any:
    if word.lower() == "none" and setting.none_means:
        return None
    try:
        return setting.kind(word)
    except ValueError:
        return word


def _placeholder(setting: Setting, method: str) -> str:
    forms = [*{int: ["N"], float: ["X"]}.get(setting.kind, []), *setting.choices]
    if setting.none_means and setting.default is not None:
        forms.append("none")
    if len(forms) > 1:
        return "{" + ",".join(forms) + "}"
    return f"{forms[0]}[,{forms[0]}]" if method in setting.paired_in else forms[0]


def _help(setting: Setting, method: str) -> str:
    sentences = [setting.help]
    if method in setting.paired_in:
        sentences.append("Two values with a comma between them are for the image and the control.")
    if setting.none_means and setting.default is not None:
        sentences.append(f"With none: {setting.none_means}.")
    default = ("off", "on")[setting.default] if isinstance(setting.default, bool) else setting.default
    sentences.append(f"Default: {setting.none_means if default is None else default}.")
    return " ".join(sentences).replace("%", "%%")
