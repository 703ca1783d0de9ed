"""Saving and loading, for the classes that wrap one object of the core."""

import os
from typing import Any, ClassVar, TypeVar

from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, run_options

Own = TypeVar("Own", bound="Stored")


def plain_run(threads: int | None = None, progress: Progress | None = None) -> RunOptions:
    return run_options("auto", 0, threads, DEFAULT_MEMORY, progress)


class Stored:
    _core_class: ClassVar[Any]
    _own: Any

    def _adopt(self: Own, own: Any) -> Own:
        self._own = own
        return self

    @classmethod
    def from_bytes(cls: type[Own], data: bytes | bytearray | memoryview) -> Own:
        """Read what `to_bytes` gave. Damaged bytes raise `ValueError`."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise ValueError(f"data must be bytes, but it is {type(data).__name__}")
        return cls.__new__(cls)._adopt(cls._core_class.from_bytes(bytes(data)))

    @classmethod
    def load(
        cls: type[Own], path: str | os.PathLike[str], *, progress: Progress | None = None
    ) -> Own:
        """Read what `save` wrote. A damaged file raises `ValueError`."""
        own = cls._core_class.load(os.fspath(path), plain_run(None, progress))
        return cls.__new__(cls)._adopt(own)

    def to_bytes(self) -> bytes:
        """Return the whole state, with a version and a checksum."""
        data: bytes = self._own.to_bytes()
        return data

    def save(self, path: str | os.PathLike[str], *, progress: Progress | None = None) -> None:
        """Write the bytes of `to_bytes` to a file, whole or not at all."""
        self._own.save(os.fspath(path), plain_run(None, progress))

    def __getstate__(self) -> Any:
        return self._own.to_bytes()

    def __setstate__(self, state: Any) -> None:
        self._adopt(self._core_class.from_bytes(state))

    @property
    def n(self) -> int:
        """The number of vertices."""
        return int(self._own.vertices)

    @property
    def nbytes(self) -> int:
        return int(self._own.nbytes())
