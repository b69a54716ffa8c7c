"""The panel in the Slicer application. Prints the table of docs/slicer.md, or the panel's part of docs/figures.md."""

import sys

from Testing.application.figures import main

if __name__ == "__main__":
    sys.exit(
        main("Testing.benchmarks.jobs", __doc__, "Testing.application.job_figures", ("timing", "cpu", "interfaces"))
    )
