"""The errors that the library raises."""

from collections.abc import Callable


class InputError(ValueError):
    """The input cannot be segmented as asked. The message names the cause and, where there is one, the way out.

    `settings` are those that the message speaks of. It has each in braces, so that a front end can spell it its way.
    """

    def __init__(self, message: str, *settings: str) -> None:
        self._message, self.settings = message, settings
        super().__init__(self.worded(str))

    def worded(self, spell: Callable[[str], str]) -> str:
        message = self._message
        for setting in self.settings:
            message = message.replace(f"{{{setting}}}", spell(setting))
        return message


class UnknownSettingError(InputError, TypeError):
    """A keyword that the method does not take."""
