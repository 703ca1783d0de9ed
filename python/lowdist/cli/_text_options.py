"""What the user has said about the layout of a text file."""

import argparse

from lowdist.tables import TextOptions


def text_options(args: argparse.Namespace) -> TextOptions:
    return TextOptions(args.delimiter, args.encoding, args.header, args.first_line, args.last_line)
