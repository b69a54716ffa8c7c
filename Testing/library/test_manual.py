import re

from Testing import CHECKOUT


def test_the_example_on_the_page_about_arrays_runs():
    page = (CHECKOUT / "docs" / "api.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert (names["result"].labels == names["head"].labels).mean() > 0.99
    assert names["coarser"].count == 3
