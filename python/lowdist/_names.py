"""What the names of columns say."""

import re
import unicodedata
from collections.abc import Sequence

_GEOGRAPHIC_WORDS = (
    {"lat", "latitude", "latitud", "breitengrad"},
    {"lon", "lng", "long", "longitude", "longitud", "längengrad"},
)
_EAST_THEN_NORTH = {("x", "y"), ("länge", "breite")}


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def named_like_coordinates(names: Sequence[str]) -> tuple[list[int], list[int]]:
    """The positions of names such as `lat` or `pickupLatitude`, and of those for longitude."""
    words = [words_of(name) for name in names]
    found = []
    for known in _GEOGRAPHIC_WORDS:
        whole = [i for i, name in enumerate(names) if fold(name) in known]
        found.append(whole or [i for i, parts in enumerate(words) if parts & known])
    return found[0], found[1]


def longitude_comes_first(names: Sequence[str], *, in_order: bool = False) -> bool:
    """Whether two columns are named so. `in_order` is the user's word against `x` and `y`."""
    latitudes, longitudes = named_like_coordinates(names)
    east_first = not in_order and tuple(map(fold, names)) in _EAST_THEN_NORTH
    return east_first or latitudes == [1] or longitudes == [0]
