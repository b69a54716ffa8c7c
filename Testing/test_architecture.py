"""Imports point one way, and what runs in Slicer needs nothing that Slicer lacks."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from Testing import CHECKOUT

LIBRARY = "IBSegmentationLib"
# From the top down. A part may import those on its own line and below, but the front ends not each other.
LAYERS = [
    {"cli", "nodes"},
    {"pipeline", "registration", "marks", "segments", "phantom"},
    {"methods", "volume_scans", "alignment", "itk_geometry", "volumes", "metrics"},
    {"segmenting", "result", "labelling"},
    {"fits", "subject"},
    {"regions", "intervals", "refinement"},
    {"binning", "channels", "background", "lattice", "scan", "padding", "statistics"},
    {"information", "curve", "runs", "blocks"},
    {"settings", "progress", "errors"},
]
ARRAYS = {"numpy", "scipy", "SimpleITK"}
MRML = {"slicer", "vtk", "vtkmodules"}
APPLICATION = {"qt", "ctk", "SampleData", "SegmentEditorEffects", "qSlicerSegmentationsEditorEffectsPythonQt"}


def imports(path):
    package = ".".join(path.relative_to(CHECKOUT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def depth(part):
    return next(index for index, layer in enumerate(LAYERS) if part in layer)


@pytest.mark.parametrize("part", sorted(set().union(*LAYERS)))
def test_the_library_imports_downwards(part):
    paths = [*(CHECKOUT / LIBRARY).glob(f"{part}.py"), *(CHECKOUT / LIBRARY / part).rglob("*.py")]
    assert paths
    for path in paths:
        for top, *rest in imports(path):
            if top == LIBRARY:
                if rest[0] not in (part, "__version__"):
                    assert depth(rest[0]) >= max(depth(part), 1), f"{path} imports {rest[0]}"
            elif part == "cli":
                assert top not in MRML | APPLICATION, path
            else:
                assert top in sys.stdlib_module_names | ARRAYS | (MRML if part == "nodes" else set()), path


def test_every_part_of_the_library_has_a_layer():
    parts = {
        path.relative_to(CHECKOUT / LIBRARY).parts[0].removesuffix(".py") for path in (CHECKOUT / LIBRARY).rglob("*.py")
    }
    assert parts - {"__init__"} == set().union(*LAYERS)


def test_the_module_imports_only_what_slicer_has():
    for path in (CHECKOUT / "IBSegmentation").rglob("*.py"):
        for name in imports(path):
            allowed = name[0] in sys.stdlib_module_names | ARRAYS | MRML | APPLICATION or name[0].startswith(
                "IBSegmentation"
            )
            assert allowed and name[:2] != [LIBRARY, "cli"], f"{path} imports {name}"


def test_importing_the_library_and_its_settings_loads_nothing_heavy():
    code = f"import sys, {LIBRARY}.settings; print(sorted({ARRAYS} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, text=True).strip() == "[]"
