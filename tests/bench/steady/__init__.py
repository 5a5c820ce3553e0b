"""The checks of the soak, one module for each way of being steady. A check yields findings."""

from collections.abc import Iterator
from typing import NamedTuple


class Finding(NamedTuple):
    claim: str
    # None if it could not be checked.
    holds: bool | None
    figures: str


Findings = Iterator[Finding]
