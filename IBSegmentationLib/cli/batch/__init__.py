"""Cohorts: a table of cases, the work on each, the processes that do it, and the summary."""

FORMATS = ("seg.nrrd", "nrrd", "nii.gz", "mha", "dcm")
