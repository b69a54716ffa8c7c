"""A stand-in for the Slicer application: real MRML from slicer-core, real Qt widgets behind PythonQt's rules."""
