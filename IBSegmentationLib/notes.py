"""What a result tells the user besides its labels."""

from collections.abc import Iterable
from typing import Literal

# Voxels were left out; an input was resampled, converted or corrected; a choice was made for the user; earlier work
# was kept beside the result; or the result may be wrong, or could not be checked.
Kind = Literal["excluded", "adapted", "chosen", "kept", "doubt"]


class Note(str):
    """A sentence for the user, and its `kind` for programs."""

    kind: Kind

    def __new__(cls, text: str, kind: Kind = "adapted") -> "Note":
        note = super().__new__(cls, text)
        note.kind = kind
        return note


def doubts(notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.kind == "doubt"]
