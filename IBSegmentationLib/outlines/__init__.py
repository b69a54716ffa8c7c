"""Outlining one structure from marks inside and outside it."""
