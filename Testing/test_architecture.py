"""Imports point one way, and what runs in Slicer needs nothing that Slicer lacks."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from Testing import CHECKOUT

LIBRARY = "IBSegmentationLib"
SOURCES = [*(CHECKOUT / LIBRARY).rglob("*.py"), *(CHECKOUT / "IBSegmentation").rglob("*.py")]
# From the top down. A part may import those on its own line and below, but the front ends not each other.
LAYERS = [
    {"cli", "nodes"},
    {"jobs"},
    {"registration"},
    {"methods", "result", "metrics", "phantom"},
    {"classes"},
    {"regions", "outlines"},
    {"fit"},
    {"image"},
    {"volumes"},
    {"information"},
    {"arrays"},
    {"settings", "progress", "notes", "errors"},
]
ARRAYS = {"numpy", "scipy", "SimpleITK"}
MRML = {"slicer", "vtk", "vtkmodules"}
APPLICATION = {"qt", "ctk", "SampleData", "SegmentEditorEffects", "qSlicerSegmentationsEditorEffectsPythonQt"}


def name_of(path):
    """The module's dotted name, in parts. Slicer puts the folder of its file on the path."""
    parts = path.relative_to(CHECKOUT).with_suffix("").parts
    return [part for part in parts[parts[0] != LIBRARY :] if part != "__init__"]


def imports(path):
    """Every import of a file, also those inside functions."""
    package = ".".join(name_of(path.with_name("module.py"))[:-1])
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


def test_no_modules_import_each_other_in_a_cycle():
    modules = {tuple(name_of(path)): path for path in SOURCES}

    def imported(path):
        names = ([tuple(name[:end]) for end in range(len(name), 0, -1)] for name in imports(path))
        found = {next((name for name in candidates if name in modules), None) for candidates in names}
        # The package's own file has the version, and loads the rest on first use.
        return found - {None, (LIBRARY,)}

    graph = {name: imported(path) for name, path in modules.items()}
    assert (LIBRARY, "result") in graph[LIBRARY, "methods"]
    TopologicalSorter(graph).prepare()


def test_few_modules_lie_loose():
    assert len(list((CHECKOUT / LIBRARY).glob("*.py"))) <= 12


def test_no_class_name_is_used_twice():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in SOURCES)
    names = Counter(node.name.lstrip("_") for tree in trees for node in ast.walk(tree) if type(node) is ast.ClassDef)
    assert [name for name, count in names.items() if count > 1] == []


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
