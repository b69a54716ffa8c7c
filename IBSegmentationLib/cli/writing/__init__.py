"""Writes segmentations, volumes, reports and pictures: all of a case's files, or none."""
