"""Results as columns for a data frame, with a column for each part of a compound key."""

from fastroc._types import Array


def with_key_parts(columns: dict[str, Array], key: str) -> dict[str, Array]:
    """Return copies of the columns, with the one named `key` split up if it is compound.

    A part named like another column gets `key` and an underscore in front, so that none is lost.
    """
    parts = columns[key].dtype.names
    if parts is None:
        return {name: column.copy() for name, column in columns.items()}
    others = columns.keys() - {key}
    split: dict[str, Array] = {}
    for name, column in columns.items():
        if name != key:
            split[name] = column.copy()
            continue
        for part in parts:
            label = part
            while label in others or label in split or (label != part and label in parts):
                label = f"{key}_{label}"
            split[label] = column[part].copy()
    return split
