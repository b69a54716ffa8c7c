"""The part of Slicer's `SampleData` module that the host offers."""

import types
from pathlib import Path

sources = {}


class SampleDataLogic:
    @staticmethod
    def registerCustomSampleDataSource(
        *, category, sampleName, uris=None, fileNames=None, nodeNames=None, customDownloader, thumbnailFileName
    ):
        # Slicer takes the length of each list, even where a custom downloader needs none of them.
        if not len(uris) == len(fileNames) == len(nodeNames):
            raise ValueError("All fields of a sample data source must have the same length")
        sources[sampleName] = types.SimpleNamespace(
            category=category,
            sampleName=sampleName,
            customDownloader=customDownloader,
            thumbnail=Path(thumbnailFileName),
        )


def press_button(sample_name):
    sources[sample_name].customDownloader(sources[sample_name])
