"""The user's choices, and the presenters that act on them, with no toolkit."""
