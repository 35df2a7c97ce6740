"""The largest inputs that are read. Past them, a file is refused before it fills the memory."""

from pathlib import Path

from cosmoconcord.core.errors import InputError

MOST_COLUMNS = 5_000
MOST_VALUES = 1_000_000_000  # rows times columns
MOST_TABLE_BYTES = 20 * 2**30  # one file, after decompression
MOST_EXPANSION = 200  # of a compressed file that passes MOST_TEXT_BYTES; chains give 2 to 20
MOST_TEXT_BYTES = 32 * 2**20  # settings, names and matrices
MOST_JSON_BYTES = 2**30
MOST_LINE_BYTES = 2**20
MOST_COMMENTS = 100_000  # later ones are skipped unread
MOST_YAML_BYTES = 2 * 2**20
MOST_YAML_DEPTH = 50
MOST_YAML_NODES = 500_000  # with every alias written out


def check_expansion(
    n_bytes: int, path: Path, most: int = MOST_TABLE_BYTES, consumed: int = 0
) -> None:
    """Refuse a file that holds too much, or far more than the bytes `consumed` make likely."""
    stored = path.stat().st_size
    if n_bytes > max(MOST_TEXT_BYTES, MOST_EXPANSION * (consumed or stored)):
        raise InputError(
            f"{path} is over {MOST_EXPANSION} times as large after decompression, which is the "
            "limit. Check that it is the right file, or save it uncompressed."
        )
    if max(n_bytes, stored) > most:
        raise InputError(
            f"{path} holds more than {most / 2**20:,.0f} MB, the limit for such a file after "
            "decompression. Check that it is the right file, or thin the chain."
        )


def check_shape(n_rows: int, n_columns: int, source: object) -> None:
    """Refuse a table that is too large."""
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"{source} has {n_columns:,} columns; the limit is {MOST_COLUMNS:,}. Keep only the "
            "columns that you need, with one row for each sample."
        )
    if n_rows * n_columns > MOST_VALUES:
        raise InputError(
            f"{source} has {n_rows:,} rows of {n_columns:,} values; the limit is "
            f"{MOST_VALUES:,} values. Thin the chain."
        )
