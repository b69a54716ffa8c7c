"""Checks that run inside the Slicer application. `python -m Testing.application --help` says how."""
