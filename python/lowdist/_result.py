"""What the results of all optimisations share."""

from abc import ABC, abstractmethod
from typing import Any

from lowdist._run import RunOptions


class Result(ABC):
    """An answer with a certificate, which `lowdist.verify` can check."""

    @abstractmethod
    def _verify(self, X: Any, brute: bool, run: RunOptions) -> None:
        """Raise `ValueError` unless every claim holds for `X`."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
