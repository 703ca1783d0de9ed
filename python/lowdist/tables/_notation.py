"""How people write numbers and gaps. Each pattern means the same to `re` and to Arrow's RE2."""

from __future__ import annotations

import re

#: Typographic and full-width characters, with their ASCII forms.
PLAIN_FORMS = {
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789+-.,%"},
    **dict.fromkeys("\u2212\u2013", "-"),
    **dict.fromkeys("\u00a0\u202f\u2009\u3000", " "),
    "\u2019": "'",
}
BLANKS = " \t\r\n\0\x1a"


def _unsigned(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{3}})+"
    if thousands == ",":
        grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    fraction = r"\.[0-9]*" if decimal == "." else ",[0-9]+"  # "1." is a number, but "1," is not.
    mantissa = rf"(?:[0-9]+|{grouped})(?:{fraction})?|[{decimal}][0-9]+"
    return rf"(?:{mantissa})(?:[eE][+-]?[0-9]+)?"


#: For each decimal mark, a number without its sign.
UNSIGNED = {".": _unsigned(".", ","), ",": _unsigned(",", ".")}
_EITHER = f"(?:{UNSIGNED['.']}|{UNSIGNED[',']})"

# Units are listed, because "12B" or "3rd" is a label and must stay text.
_CURRENCY = "[$€£¥₹]"
_UNIT = (
    f"(?:{_CURRENCY}|[%‰]|°[CF]?|(?:[kcmµn]?m|ft|in|mi)[²³]?|km/h|m/s|mph|[kmµ]?g|lbs?|oz|[mµn]?s"
    "|min|h|m?[lL]|[kMG]?Hz|[km]?V|[kM]?Wh?|[hkM]?Pa|[kMGT]B|ppm|USD|EUR|GBP|CHF)"
)
_AMOUNT = f"(?:{_CURRENCY} ?{_EITHER}|{_EITHER}(?: ?{_UNIT})?)"

NUMBER = rf"^(?:[+-]?{_AMOUNT}|\({_AMOUNT}\)|{_AMOUNT}-|{_CURRENCY} ?-{_EITHER})$"
#: What a spreadsheet takes for a number, although it may start with a sign.
SPREADSHEET_NUMBER = rf"^\s*[+-]?{_CURRENCY}?{_EITHER} ?(?:%|{_CURRENCY})?\s*$"
#: These two apply to cells that match NUMBER.
NEGATIVE = rf"^[(-]|-$|^{_CURRENCY} ?-"
DIGITS = r"(?P<digits>[.,]?[0-9](?:.*[0-9])?\.?)"

MISSING = (
    r"(?i)^(?:[-.?*:_/—…]*|n/?a|n\.a\.|[+-]?nan|null|none|<na>|\\N"
    r"|#(?:n/a|div/0!|value!|ref!|num!|null!|name\?))$"
)

_TO_PLAIN = str.maketrans(PLAIN_FORMS)
_NUMBER, _MISSING = re.compile(NUMBER), re.compile(MISSING)


def tidy(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_TO_PLAIN)).strip(BLANKS)


def is_number(cell: str) -> bool:
    return _NUMBER.match(tidy(cell)) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, infinity included, nor a gap."""
    cell = tidy(cell)
    infinite = cell.lstrip("+-").lower() in ("inf", "infinity")
    return not (infinite or _NUMBER.match(cell) or _MISSING.match(cell))
