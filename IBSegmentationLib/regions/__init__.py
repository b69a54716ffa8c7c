"""Splitting an image into boxes, and merging adjacent boxes into regions."""
