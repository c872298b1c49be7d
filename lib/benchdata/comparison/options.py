"""The options of a comparison, however they arrive: as keywords, flags or a notebook's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchdata.parameters import as_conditions, as_flag, as_list, as_number


@dataclass
class Options:
    """`compare` says what each one does. An empty text means that it is not set."""

    by: str | None = None
    threshold: float = 2.0
    baseline: str | None = None
    names: Sequence[str] = ()
    where: Sequence[str] = ()
    as_launches: bool = False
    unit: str | None = None
    test: str | None = None

    def __post_init__(self) -> None:
        self.by, self.baseline = _text_or_none(self.by), _text_or_none(self.baseline)
        self.unit, self.test = _text_or_none(self.unit), _text_or_none(self.test)
        self.threshold = as_number("threshold", self.threshold)
        self.names, self.where = as_list(self.names), as_conditions(self.where)
        self.as_launches = as_flag("as_launches", self.as_launches or False)


def _text_or_none(given: object) -> str | None:
    return None if given in (None, "") else str(given)
