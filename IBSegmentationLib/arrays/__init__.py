"""Passes over large arrays: in blocks, in tiles and along runs."""
