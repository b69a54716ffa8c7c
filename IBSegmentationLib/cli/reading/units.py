"""Units of length, as headers spell them."""

import re

_PREFIXES = {"": 1e3, "d": 1e2, "c": 10.0, "m": 1.0, "u": 1e-3, "n": 1e-6, "p": 1e-9}
_PREFIXES |= {"deci": 1e2, "centi": 10.0, "milli": 1.0, "micro": 1e-3, "nano": 1e-6, "pico": 1e-9}
_OTHERS = {"micron": 1e-3, "angstrom": 1e-7, "ångström": 1e-7, "å": 1e-7, "in": 25.4, "inch": 25.4, "inche": 25.4}


def millimetres_in(unit: str) -> float | None:
    """None for what is no length, such as pixels. No unit at all means millimetres."""
    word = re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", unit).strip().lower()
    if word in ("", "?", "???"):
        return 1.0
    if found := re.fullmatch(r"(\w*?)[ -]?(m|meters?|metres?)", word):
        return _OTHERS.get(word, _PREFIXES.get(found[1]))
    return _OTHERS.get(word.removesuffix("s"))


def text_of(raw: bytes) -> str:
    """A header's text is in UTF-8 or, with the micro sign in one byte, in Latin-1."""
    try:
        return raw.decode()
    except UnicodeError:
        return raw.decode("latin-1")
