"""What the results of all optimisations share."""

from abc import ABC, abstractmethod
from typing import Any

from lowdist._run import RunOptions


class Result(ABC):
    """An answer with a certificate, which `lowdist.verify` can check."""

    @abstractmethod
    def _verify(self, X: Any, brute: bool, run: RunOptions) -> None:
        """Raise `ValueError` unless every claim holds for `X`."""


class PairResult(ABC):
    """A result about two inputs, such as two sets of points."""

    @abstractmethod
    def _verify(self, X: Any, Y: Any, brute: bool, run: RunOptions) -> None:
        """Raise `ValueError` unless every claim holds for `X` and `Y`."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
