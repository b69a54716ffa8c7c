"""Batches whose processes are killed, locally and on a real Dask cluster on loopback.

A named pipe in place of an image holds its worker still, so that the test can kill it in the middle of that case.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from numpy.testing import assert_array_equal

from Testing import CHECKOUT
from Testing.cli.files import load
from Testing.cli.test_batch import summary

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")

COMMAND = "batch cases.csv -o out --classes 4"


@pytest.fixture
def pipe(head):
    """Case b of three waits for ever to read its image."""
    Path("cases.csv").write_text("case,image,control\na,t1.nrrd,t2.nrrd\nb,b.nrrd,t2.nrrd\nc,t1.nrrd,t2.nrrd\n")
    os.mkfifo("b.nrrd")
    descriptor = os.open("b.nrrd", os.O_RDWR)
    yield Path("b.nrrd").resolve()
    os.close(descriptor)


@pytest.fixture
def start():
    started = []

    def run(*options):
        command = [sys.executable, "-m", "IBSegmentationLib.cli", *COMMAND.split(), *options]
        environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
        started.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def cluster():
    from distributed import Nanny, Scheduler, SpecCluster

    private = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = {"cls": Nanny, "options": private | {"nthreads": 2, "env": {"PYTHONPATH": str(CHECKOUT)}}}
    scheduler = {"cls": Scheduler, "options": private | {"port": 0, "allowed_failures": 1}}
    with (
        SpecCluster({0: worker, 1: worker}, scheduler, silence_logs=50) as running,
    ):
        yield running


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def reader_of(pipe):
    """The process, among those that this test started, that has the pipe open."""
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(OSError):
            if any(link.readlink() == pipe for link in Path(f"/proc/{child.pid}/fd").iterdir()):
                return child
    return None


def mend(pipe):
    pipe.unlink()
    shutil.copy("t1.nrrd", pipe)


def kill_every_reader(pipe, batch):
    def is_over():
        if reader := reader_of(pipe):
            with contextlib.suppress(psutil.NoSuchProcess):
                reader.kill()
        return batch.poll() is not None

    until(is_over)


def assert_done(head, names):
    assert {row["case"] for row in summary() if row["status"] == "done"} == set(names)
    assert (load("out/a.seg.nrrd")[0] == head.labels).mean() > 0.98
    for name in names:
        assert_array_equal(load(f"out/{name}.seg.nrrd")[0], load("out/a.seg.nrrd")[0])


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_a_case_that_kills_every_worker_fails_alone_and_one_death_costs_nothing(head, pipe, start, request, where):
    options = ("--scheduler", request.getfixturevalue(where).scheduler_address) if where == "cluster" else ("--jobs=2",)
    batch = start(*options)
    kill_every_reader(pipe, batch)
    assert batch.returncode == 1
    assert "b: failed. Its worker died" in batch.stdout.read()
    assert_done(head, "ac")

    batch = start(*options)
    reader = until(lambda: reader_of(pipe))
    mend(pipe)
    reader.kill()
    assert batch.wait(90) == 0
    assert batch.stdout.read().count("up to date") == 2
    assert_done(head, "abc")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT] if sys.platform == "linux" else [])
def test_a_killed_batch_leaves_whole_files_and_no_worker_and_resumes(head, pipe, start, how):
    batch = start("--jobs=1")
    worker = until(lambda: reader_of(pipe))
    batch.send_signal(how)
    assert batch.wait(90) == (130 if how == signal.SIGINT else -how)

    def is_gone():
        with contextlib.suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    until(is_gone)
    assert sorted(path.name for path in Path("out").iterdir()) == [".ibseg", "a.json", "a.seg.nrrd"]
    mend(pipe)
    batch = start("--jobs=1")
    assert batch.wait(90) == 0
    assert "a: up to date" in batch.stdout.read()
    assert_done(head, "abc")


def test_a_kill_between_two_files_of_a_case_is_mended(head, start):
    Path("cases.csv").write_text("case,image,control\na,t1.nrrd,t2.nrrd\n")
    dying = f"""
import os
from IBSegmentationLib.cli import main
from IBSegmentationLib.cli.batch import pools
move = os.replace
os.replace = lambda *paths: (move(*paths), os._exit(9))
pools._run_here = lambda _jobs, overwrite, entries: [pools.process(e.case, e.stem, overwrite) for e in entries]
main({COMMAND.split()})
"""
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    assert subprocess.run([sys.executable, "-c", dying], env=environment).returncode == 9
    assert sorted(path.name for path in Path("out").iterdir()) == [".ibseg", "a.seg.nrrd"]
    assert start().wait(90) == 0
    assert_done(head, "a")
    assert not list(Path("out").rglob(".ibseg-*"))
