"""A group's commands, each imported when it is first asked for."""

from collections import UserDict
from pkgutil import resolve_name
from typing import Any


class LazyCommands(UserDict[str, Any]):
    """A value is a command, or the `module:name` of one in this package."""

    def __getitem__(self, name: str) -> Any:
        command = self.data[name]
        return resolve_name(f"{__package__}.{command}") if isinstance(command, str) else command
