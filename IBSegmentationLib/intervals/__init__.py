"""Clustering adjacent bins into intervals. A partition is given by its `starts`: the first bin of each interval."""
