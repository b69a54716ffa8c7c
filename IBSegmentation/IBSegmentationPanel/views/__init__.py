"""Qt widgets, which pass actions to a presenter and show what it holds."""
