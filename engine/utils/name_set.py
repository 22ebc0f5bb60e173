"""Parses a selection of names, such as overlay layers or field groups, for the library and the command line."""

from collections.abc import Iterable


class NameSet[Name: str]:
    """The accepted `names`. In a selection, `all` stands for every name, and `default` for `default_names`."""

    def __init__(self, names: Iterable[Name], default_names: Iterable[Name]) -> None:
        self._sets = {str(name): frozenset([name]) for name in names}
        self._sets |= {"default": frozenset(default_names), "all": frozenset[Name]().union(*self._sets.values())}

    def format_names(self) -> str:
        """Return the accepted names, for help and error messages."""
        return ", ".join(self._sets)

    def parse_selection(self, selection: str | Iterable[str], parameter_name: str) -> frozenset[Name]:
        """Return the names in a collection or a comma-separated list. An unknown name raises `ValueError`."""
        selected = frozenset[Name]()
        for name in selection.split(",") if isinstance(selection, str) else selection:
            if (key := str(name).strip().lower()) not in self._sets:
                raise ValueError(f"{parameter_name} must be among {self.format_names()}, got {name!r}")
            selected |= self._sets[key]
        return selected
