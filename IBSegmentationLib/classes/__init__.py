"""Classes of intensity. A partition of bins into intervals is given by its `starts`: the first bin of each."""
