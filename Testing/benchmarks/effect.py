"""Outlining in the Slicer application, with mouse events. Prints the tables of docs/effect.md and its tutorial."""

import sys

from Testing.application.figures import main

if __name__ == "__main__":
    sys.exit(
        main(
            "Testing.benchmarks.effect", __doc__, "Testing.application.outlining_figures", ("tutorial", "timing", "cpu")
        )
    )
