"""Runs the scenarios inside Slicer, and leaves a record of each for the command to judge."""

import dataclasses
import importlib
import json
import logging
import os
import subprocess
import traceback
from pathlib import Path

import qt
import slicer

from .judging import MARK, SHUT_DOWN, Record
from .user import ApplicationUser

SCRATCH = Path(os.environ["IBSEGMENTATION_SCRATCH"])
PLAN = json.loads((SCRATCH / "plan.json").read_text("utf-8"))
WINDOW_SIZE = (1400, 1000)


def megabytes_in_use():
    """Slicer has no psutil, so the Python that started it is asked."""
    code = f"import psutil; print(psutil.Process({os.getpid()}).memory_info().rss)"
    return int(subprocess.check_output([PLAN["python"], "-E", "-c", code], env=slicer.util.startupEnvironment())) / 1e6


def add_row(*cells):
    """To the table that a benchmark prints."""
    with (SCRATCH / "figures.md").open("a", encoding="utf-8") as file:
        print(f"| {' | '.join(cells)} |", file=file)


def run_plan():
    records = {}
    _save(records)
    dialogs = qt.QTimer()
    dialogs.connect("timeout()", _refuse_dialog)
    dialogs.start(2000)
    for name, (module, function) in PLAN["scenarios"].items():
        _mark(name)
        records[name] = dataclasses.asdict(_run(name, module, function))
        _save(records)
    _mark(SHUT_DOWN)
    dialogs.stop()


def _run(name, module, function):
    record = Record()
    try:
        slicer.util.mainWindow().resize(*WINDOW_SIZE)
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        # Once opened, the Data module's tree follows every change to a segmentation.
        slicer.util.selectModule("Data")
        record.megabytes = getattr(importlib.import_module(module), function)(ApplicationUser()) or []
    except Exception:
        record.traceback = traceback.format_exc()
    if PLAN["keep"]:
        slicer.app.processEvents()
        slicer.util.forceRenderAllViews()
        slicer.util.mainWindow().grab().save(str(Path(PLAN["keep"]) / f"{name}.png"))
    slicer.mrmlScene.Clear(0)
    return record


def _mark(name):
    slicer.app.processEvents()  # the log takes its entries from the event queue
    logging.info(MARK + name)
    slicer.app.processEvents()


def _refuse_dialog():
    """Nobody is there to answer a message box."""
    dialog = qt.QApplication.activeModalWidget()
    if dialog and dialog.inherits("QMessageBox"):
        logging.error(f"A message box opened: {dialog.text}")
        dialog.reject()


def _save(records):
    application = f"Slicer {slicer.app.applicationVersion}, Qt {qt.qVersion()}, {slicer.app.platform}"
    left = {"application": application, "log": slicer.app.errorLogModel().filePath, "records": records}
    (SCRATCH / "records.json").write_text(json.dumps(left), "utf-8")
