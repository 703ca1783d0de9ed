"""Reads and writes users' files. Unlike `import lowdist`, importing this loads pyarrow."""

from lowdist._result import counted
from lowdist.tables._choose import find_columns
from lowdist.tables._edges import read_edges
from lowdist.tables._files import check_destinations, check_suffix, whole_file
from lowdist.tables._labels import label_key, read_labels
from lowdist.tables._read import read_table
from lowdist.tables._sheet import TextOptions, unique_names
from lowdist.tables._strings import as_seen, read_strings
from lowdist.tables._table import Table
from lowdist.tables._updates import KEY_SEPARATOR, UpdateReader, Updates
from lowdist.tables._words import listed
from lowdist.tables._write import TABLE_SUFFIXES, write_columns, write_rows

__all__ = [
    "KEY_SEPARATOR",
    "TABLE_SUFFIXES",
    "Table",
    "TextOptions",
    "UpdateReader",
    "Updates",
    "as_seen",
    "check_destinations",
    "check_suffix",
    "counted",
    "find_columns",
    "label_key",
    "listed",
    "read_edges",
    "read_labels",
    "read_strings",
    "read_table",
    "unique_names",
    "whole_file",
    "write_columns",
    "write_rows",
]
