"""What each release's manual promised. A numbered folder holds its examples and the names that it showed.

Never edit one. `../test_manual.py` runs the examples on arrays and files, and `test_released.py` the rest.
"""
