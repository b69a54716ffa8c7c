"""The script that Slicer is started with."""

import importlib
import sys
from pathlib import Path

import qt
import slicer

# Only `Testing` comes from this checkout. The library must be that of the module under test.
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
importlib.import_module("Testing")
del sys.path[0]


def run():
    try:
        importlib.import_module("Testing.application.inside").run_plan()
    finally:
        slicer.util.exit()


# From the event loop, once the modules have heard that start-up is complete.
qt.QTimer.singleShot(0, run)
