"""The module loads from a checkout and as CMake installs it, with nothing that Slicer lacks."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from IBSegmentationLib.phantom import head_pair
from Testing import CHECKOUT

MODULE_FOLDER = CHECKOUT / "IBSegmentation"
LIBRARY = CHECKOUT / "IBSegmentationLib"
BUNDLED = {"numpy", "scipy", "SimpleITK", "vtk", "vtkmodules", "slicer", "qt", "ctk"}
BUNDLED |= {"SampleData", "SegmentEditorEffects", "qSlicerSegmentationsEditorEffectsPythonQt"}

# A fresh process in which the checkout is importable only for as long as it takes to import the host.
LOAD_AND_TEST = """
import json, pathlib, sys
checkout, module_file = sys.argv[1:]
sys.path.insert(0, checkout)
from Testing.host import application, scene
sys.path[:] = [entry for entry in sys.path if entry != checkout]
application.start_application()
with scene.recorded_faults() as faults:
    before = set(sys.modules)
    module = application.load_module(pathlib.Path(module_file))
    at_start_up = set(sys.modules) - before
    module.source.IBSegmentationTest().runTest()
    module.destroy_widget()
print(json.dumps([faults, list(at_start_up), sys.modules["IBSegmentationLib"].__file__]))
"""


def run(*command, cwd):
    finished = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def files_in(folder, pattern):
    found = (path for path in folder.rglob(pattern) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found}


def files_for_slicer():
    """Each file that the extension needs, by its path in the installed layout."""
    module = files_in(MODULE_FOLDER, "*") - {Path("CMakeLists.txt")}
    library = {path for path in files_in(LIBRARY, "*.py") if path.parts[0] not in ("cli", "__main__.py")}
    return {path: MODULE_FOLDER / path for path in module} | {LIBRARY.name / path: LIBRARY / path for path in library}


@pytest.fixture
def installed(tmp_path):
    folder = tmp_path / "qt-scripted-modules"
    for path, source in files_for_slicer().items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / path)
    return folder


@pytest.mark.skipif(not all(map(shutil.which, ("cmake", "make"))), reason="CMake or make is not installed")
def test_cmake_installs_exactly_the_files_that_slicer_needs(tmp_path):
    # The stand-in needs no compiler, though project() would look for one.
    no_compilers = [f"-DCMAKE_{language}_COMPILER_{x}=ON" for language in ("C", "CXX") for x in ("FORCED", "ID_RUN")]
    no_compilers += [f"-DCMAKE_{language}_COMPILER={sys.executable}" for language in ("C", "CXX")]
    run("cmake", "-S", CHECKOUT, "-B", "build", f"-DSlicer_DIR={Path(__file__).parent}", *no_compilers, cwd=tmp_path)
    run("cmake", "--install", "build", "--prefix", tmp_path, cwd=tmp_path)
    assert files_in(tmp_path / "qt-scripted-modules", "*") == set(files_for_slicer())


@pytest.mark.parametrize("layout", ["checkout", "installed"])
def test_the_module_starts_light_and_passes_its_self_test(layout, installed, tmp_path):
    folder, library = (MODULE_FOLDER, LIBRARY) if layout == "checkout" else (installed, installed / LIBRARY.name)
    output = run(sys.executable, "-I", "-c", LOAD_AND_TEST, CHECKOUT, folder / "IBSegmentation.py", cwd=tmp_path)
    faults, at_start_up, library_file = json.loads(output)
    assert faults == []
    assert sorted(at_start_up) == ["IBSegmentation", "IBSegmentationEffect"]
    assert Path(library_file).parent == library


def test_slicer_finds_one_module_with_its_own_credits_and_icon(user):
    assert [path.name for path in MODULE_FOLDER.glob("*.py")] == ["IBSegmentation.py"]
    assert (MODULE_FOLDER / "Resources/Icons/IBSegmentation.svg").is_file()
    module = user.module
    assert module.categories == ["Segmentation"]
    assert "template" not in (*module.contributors, module.helpText, module.acknowledgementText)


def test_what_runs_in_slicer_imports_only_what_slicer_bundles():
    files = files_for_slicer()
    allowed = sys.stdlib_module_names | BUNDLED | {path.parts[0] for path in files}
    for source in (source for source in files.values() if source.suffix == ".py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [node.module]
            assert {name.partition(".")[0] for name in names} <= allowed, source


def test_the_host_saves_the_panel_beside_a_coloured_slice(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(head_pair(size=32).image.voxels), tmp_path / "head.nrrd")
    arguments = [tmp_path / "head.nrrd", "--count", 3, "--screenshot", tmp_path / "panel.png"]
    assert "3 segments" in run(sys.executable, "-m", "Testing.host", *arguments, cwd=CHECKOUT)
    picture = np.asarray(Image.open(tmp_path / "panel.png"))
    coloured = np.ptp(picture[:, -len(picture) :], axis=-1) > 10
    assert coloured.mean() > 0.3
    assert not coloured[:20, :20].any()


def test_the_folders_of_the_panel_import_downwards():
    layers, package = ["fitting", "scene", "state", "views"], MODULE_FOLDER / "IBSegmentationPanel"
    assert {path.parent.name for path in package.glob("*/*.py")} == set(layers)
    for index, layer in enumerate(layers):
        barred = {*layers[index + 1 :], "samples", "selftest", "IBSegmentationPanel"}
        barred |= set() if layer == "views" else {"qt", "ctk"}
        barred |= {"slicer", "vtk"} if layer == "fitting" else set()
        for path in (package / layer).glob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                if isinstance(node, ast.ImportFrom) and node.level != 1 and node.module != "slicer.i18n":
                    names = [node.module]
                assert not {name.partition(".")[0] for name in names} & barred, path
