"""Tests, the Slicer test host, benchmarks and paper reproductions."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
DATA = CHECKOUT.parent / "shared" / "data"
