"""`ibseg demo`: segment a generated pair of head scans whose tissues are known."""

import argparse
from functools import partial
from pathlib import Path

from ..terminal import progress_bar, say, summarise


def add_to(commands: argparse._SubParsersAction) -> None:
    task = "Segment a generated head and compare the result with its known tissues"
    parser = commands.add_parser("demo", help=task, description=f"{task}.", allow_abbrev=False)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("ibseg-demo"),
        metavar="FOLDER",
        help="Where to write the files named demo-*, replacing those of an earlier demo. Default: %(default)s.",
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    from ...metrics import dice
    from ...phantom import head_pair
    from ..case import Case
    from ..reading import Source, read_scan
    from ..runs import run_case
    from ..writing.nrrd import write_nrrd
    from ..writing.outputs import write_all

    folder: Path = options.output
    folder.mkdir(parents=True, exist_ok=True)
    pair = head_pair()
    image, control, picture = (folder / f"demo-{name}" for name in ("t1.nrrd", "t2.nrrd", "preview.png"))
    write_all({image: partial(write_nrrd, pair.image), control: partial(write_nrrd, pair.control)}, overwrite=True)
    case = Case(
        "one-sided",
        images=(Source(image),),
        controls=(Source(control),),
        output=folder / "demo-tissues.seg.nrrd",
        report=folder / "demo-report.json",
        preview=picture,
        settings={"classes": len(pair.names)},
    )
    say(f"Segmenting a generated head, {image}, guided by {control}.")
    with progress_bar() as progress:
        report = run_case(case, overwrite=True, progress=progress)
    summarise(report)
    labels = read_scan(Source(case.output)).voxels
    say("Dice against the known tissues (1 is a perfect match):")
    for label, name in enumerate(pair.names, 1):
        say(f"  {name:<14}{dice(labels == label, pair.labels == label):.3f}")
    say(f"Picture: {picture}")
