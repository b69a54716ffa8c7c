"""The module's panel: a presenter with no toolkit in it, and a thin Qt view."""
