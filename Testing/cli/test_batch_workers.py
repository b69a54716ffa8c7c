"""Batches whose processes are killed, locally and on a real Dask cluster on loopback.

A named pipe in place of an image holds its worker still, so that the test can kill it in the middle of that case.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import psutil
import pytest
from numpy.testing import assert_array_equal

from IBSegmentationLib.cli import main
from IBSegmentationLib.cli.batch import cluster as batch_cluster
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
        # Tests that run in a shell's background ignore Ctrl-C, and the batch would inherit that.
        earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True))
        signal.signal(signal.SIGINT, earlier)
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


@pytest.fixture
def lone_worker(tmp_path):
    """Starts a scheduler and a worker that nothing restarts, in processes that have the package only if `package`."""
    started = []

    def run(package):
        home = tmp_path / "cluster"
        home.mkdir()
        if package:
            (home / "IBSegmentationLib").symlink_to(package)
        else:  # It may be installed here, so it is hidden.
            (home / "IBSegmentationLib.py").write_text("raise ModuleNotFoundError('No module named IBSegmentationLib')")
        private = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json"
        for command in ("scheduler --port 0", "worker --no-nanny --nthreads 1"):
            arguments = [sys.executable, "-m", "dask", *command.split(), *private.split()]
            started.append(subprocess.Popen(arguments, cwd=home, env=os.environ | {"PYTHONPATH": str(home)}))

        def address():
            with contextlib.suppress(OSError, ValueError):
                return json.loads((home / "scheduler.json").read_text())["address"]
            return None

        return until(address), *started

    yield run
    for process in started:
        process.kill()
        process.wait()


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


@pytest.mark.parametrize("has", ["lacks this version", "has another version"])
def test_a_worker_without_this_version_stops_the_batch(head, lone_worker, tmp_path, capfd, has):
    Path("cases.csv").write_text("case,image\na,t1.nrrd\n")
    other = None
    if has == "has another version":
        other = shutil.copytree(CHECKOUT / "IBSegmentationLib", tmp_path / "other")
        with (other / "__init__.py").open("a") as file:
            file.write("# The same number, and other code.\n")
    address, *_ = lone_worker(other)
    assert main([*COMMAND.split(), "--scheduler", address]) == 1
    assert has in capfd.readouterr().err
    assert not list(Path("out").glob("a.*"))


@pytest.mark.parametrize(("lost", "message"), [("worker", "lost its last worker"), ("scheduler", "scheduler is gone")])
def test_the_loss_of_the_cluster_stops_the_batch(pipe, lone_worker, monkeypatch, capfd, lost, message):
    monkeypatch.setattr(batch_cluster, "_SECONDS_WITHOUT_WORKERS", 1)
    address, scheduler, worker = lone_worker(CHECKOUT / "IBSegmentationLib")

    def kill():
        until(lambda: reader_of(pipe))
        (worker if lost == "worker" else scheduler).kill()

    with ThreadPoolExecutor() as pool, dask.config.set({"distributed.comm.timeouts.connect": "3s"}):
        killing = pool.submit(kill)
        assert main([*COMMAND.split(), "--scheduler", address]) == 1
        killing.result()
    assert message in capfd.readouterr().err


def test_a_second_batch_in_the_same_folder_is_refused(head, pipe, start, capfd):
    batch = start("--jobs=1")
    reader = until(lambda: reader_of(pipe))
    staged = Path("out/.ibseg/a/.ibseg-staged")
    staged.mkdir()
    assert main(COMMAND.split()) == 1
    assert "Another batch is writing" in capfd.readouterr().err
    assert staged.exists()
    mend(pipe)
    reader.kill()
    assert batch.wait(90) == 0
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
