"""The slider's preview of regions."""

import numpy as np

from Testing.panel.helpers import labels_in, output_of, preview_node

from .panel import choose_the_pair


def check_dragged_regions_are_those_applied(user):
    volume = choose_the_pair(user, "split-merge")
    user.press("preview")
    user.drag("count_slider", 20, 9, 12)
    dragged = labels_in(preview_node(), volume)
    user.apply()
    assert dragged.max() == 12
    assert np.array_equal(dragged, labels_in(output_of(user), volume))
