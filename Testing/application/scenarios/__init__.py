"""Each function `check_NAME(user)` in this folder is the scenario NAME.

It starts in an empty scene, with the Data module opened and then ours. It fails by raising, or by anything that puts an
error in Slicer's log. If it returns the megabytes in use after each of its cycles, they must not grow. It may
import only what Slicer bundles.
"""
