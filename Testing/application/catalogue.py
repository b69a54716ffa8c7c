"""The scenarios by name. Their files import Slicer, so outside it they are read and not imported."""

import ast
from pathlib import Path

_HERE = Path(__file__).parent


def functions_in(path, prefix):
    """For each function whose name has this prefix: the rest of its name, and its module and full name."""
    module = ".".join((__package__, *path.relative_to(_HERE).with_suffix("").parts))
    functions = [node.name for node in ast.parse(path.read_text("utf-8")).body if isinstance(node, ast.FunctionDef)]
    return {name.removeprefix(prefix): (module, name) for name in functions if name.startswith(prefix)}


def checks():
    found = {}
    for path in sorted((_HERE / "scenarios").glob("*.py")):
        for name, function in functions_in(path, "check_").items():
            if found.setdefault(name, function) != function:
                raise ValueError(f"Two scenarios are named {name}.")
    return found


def pictures():
    return functions_in(_HERE / "pictures.py", "draw_")
