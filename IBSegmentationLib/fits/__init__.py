"""Fitted models. A fit does the work once, and can then be cut at any number of segments."""
