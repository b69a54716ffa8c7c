"""Command-line options, made from the declarations of the settings."""

import argparse
from functools import partial
from typing import Any

from ..errors import InputError
from ..settings import Setting, settings_of


def add_settings(parser: argparse.ArgumentParser, method: str) -> None:
    usual = parser.add_argument_group("settings")
    expert = parser.add_argument_group("expert settings")
    for setting in settings_of(method):
        how: dict[str, Any] = (
            {"action": argparse.BooleanOptionalAction}
            if setting.kind is bool
            else {"type": partial(parse_setting, setting, method), "metavar": _placeholder(setting, method)}
        )
        (expert if setting.expert else usual).add_argument(
            f"--{setting.name.replace('_', '-')}", default=argparse.SUPPRESS, help=_help(setting, method), **how
        )


def given_settings(options: argparse.Namespace, method: str) -> dict[str, Any]:
    return {setting.name: getattr(options, setting.name) for setting in settings_of(method) if setting.name in options}


def parse_setting(setting: Setting, method: str, text: str) -> Any:
    values = [_value(setting, word.strip()) for word in text.split(",")]
    try:
        if len(values) == 2 and method in setting.paired_in:
            return setting.checked(values, method)
        return setting.checked(values[0] if len(values) == 1 else text, method)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).removeprefix(f"{setting.name} ")) from error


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
