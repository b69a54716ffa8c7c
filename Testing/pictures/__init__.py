"""The pictures of the manual, made in the test host."""
