"""The errors that the library raises."""


class InputError(ValueError):
    """The input cannot be segmented as asked. The message names the cause and, where there is one, the way out."""


class UnknownSettingError(InputError, TypeError):
    """A keyword that the method does not take."""
