"""Results that show as the command prints them, in a terminal and in a notebook."""

from collections.abc import Iterable
from typing import TypeVar

from _htlog import native

Item = TypeVar("Item", bound="Shown")


class Shown:
    """The compiled part draws both forms, and makes a log's text harmless in each."""

    _text: str
    _html: str

    def _show_as(self, shown: native.Shown) -> None:
        vars(self).update(_text=shown.text, _html=shown.html)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html


class Listing(Shown, list[Item]):
    """A list that shows as one page, or item by item once it has been changed."""

    def __init__(self, items: Iterable[Item], shown: native.Shown) -> None:
        super().__init__(items)
        self._show_as(shown)
        self._drawn = list(self)

    def __repr__(self) -> str:
        return self._text if self == self._drawn else "\n\n".join(map(repr, self))

    def _repr_html_(self) -> str:
        return self._html if self == self._drawn else "".join(item._repr_html_() for item in self)
