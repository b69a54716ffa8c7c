"""Results in the scene that also offer the members of the library's result."""

from typing import Any


class Wrapper:
    def _wrapped(self) -> Any:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._wrapped(), name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(name for name in dir(self._wrapped()) if not name.startswith("_"))})
