"""Repeats an experiment of Bardera et al. 2009 or Rigau et al. 2004, prints the outcome and draws it."""

import argparse
from collections.abc import Callable
from pathlib import Path

from Testing import CHECKOUT, DATA

from . import attraction, berkeley, inputs, noise, pictures, splitting
from .report import Report

EXPERIMENTS: dict[str, Callable[[], Report]] = {
    "2009-table-1": lambda: berkeley.table_1(inputs.photographs()),
    "2009-figure-3": lambda: splitting.figure_3(inputs.portrait_and_haematoma()),
    "2009-figure-4": lambda: splitting.figure_4(inputs.portrait_and_haematoma()["Head CT"]),
    "2009-figure-6": lambda: pictures.figure_6(inputs.portrait_and_haematoma()),
    "2009-figure-8": lambda: pictures.figure_8(inputs.portrait_and_haematoma()),
    "2009-figure-9": lambda: noise.figure_9(*(scan[inputs.SLICE] for scan in inputs.brainweb("t2", "labels"))),
    "2009-figure-11": lambda: pictures.figure_11(*inputs.brainweb("t2", "t1"), inputs.SLICE),
    "2009-figure-12": lambda: noise.figure_12(*inputs.brainweb("t2", "t1", "labels")),
    "2009-figure-13": lambda: pictures.figure_13(*inputs.brainweb("t2", "t1"), inputs.SLICE),
    "2009-figure-14": lambda: pictures.figure_14(*inputs.ct_and_mr()),
    "2004-figure-5": lambda: splitting.figure_5(dict(zip(("MR", "CT"), inputs.slice_pairs()["MR-CT"], strict=True))),
    "2004-figure-7": lambda: attraction.figure_7(inputs.slice_pairs()),
    "2004-figure-8": lambda: attraction.figure_8(inputs.slice_pairs()["MR-PET"]),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m Testing.reproductions", description=__doc__)
    parser.add_argument("names", nargs="+", choices=EXPERIMENTS, metavar="NAME", help=", ".join(EXPERIMENTS))
    parser.add_argument(
        "-o", "--output", type=Path, default=CHECKOUT / "build" / "reproductions", help="the folder for the plots"
    )
    options = parser.parse_args(arguments)
    if not DATA.is_dir():
        parser.error(f"The evaluation images are not part of the repository, and {DATA} does not exist.")
    from matplotlib.figure import Figure

    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        report = EXPERIMENTS[name]()
        print(name, report, sep="\n", flush=True)
        figure, path = Figure(layout="constrained"), options.output / f"{name}.png"
        report.draw(figure)
        figure.savefig(path)
        print(f"Plot: {path}\n")


if __name__ == "__main__":
    main()
