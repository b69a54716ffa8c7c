"""Sets up an environment in the checkout, then runs the demo or the tests in it.

python3 Tools/run.py demo [OPTIONS OF ibseg demo]
python3 Tools/run.py test [OPTIONS OF pytest]
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
ENVIRONMENT = CHECKOUT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What Qt and VTK need to run without a screen, by their names in Debian and Ubuntu.
SYSTEM_PACKAGES = [
    "fonts-dejavu-core",
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libglib2.0-0",
    "libxkbcommon0",
]


def install(extras):
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=CHECKOUT, check=True)


def install_system_packages():
    if not shutil.which("apt-get"):
        return
    plan = subprocess.run(["apt-get", "--simulate", "--no-upgrade", "install", *SYSTEM_PACKAGES], capture_output=True)
    if plan.returncode or b"\nInst " in plan.stdout:
        print("Installing", *SYSTEM_PACKAGES, flush=True)
        apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "--yes", "--no-upgrade", "install", *SYSTEM_PACKAGES], check=True)


def main(command="", *options):
    if sys.version_info < (3, 11):  # noqa: UP036
        return "Python 3.11 or newer is needed."
    if command == "demo":
        install("")
        return subprocess.run([PYTHON, "-m", "IBSegmentationLib.cli", "demo", *options]).returncode
    if command == "test":
        install_system_packages()
        install("[test]")
        pytest = [PYTHON, "-m", "pytest", "--numprocesses=auto", "--dist=worksteal"]
        return subprocess.run([*pytest, *options], cwd=CHECKOUT).returncode
    return __doc__


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
