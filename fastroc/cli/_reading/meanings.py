"""What the values of each role mean, consistently across all batches and files."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._types import Array
from fastroc.cli._exits import tell
from fastroc.cli._options.request import ORDERINGS, Condition, Plan, Request
from fastroc.cli._reading.columns import MISSING, FileColumn, RefusedError
from fastroc.cli._spelling import MISSING_WORDS, meaning, number_in

_USUAL_NULL = -999.25


class Values(NamedTuple):
    """A value for each row, and which rows have none."""

    values: Array
    missing: Array


class Batch(NamedTuple):
    """Rows in their roles. Labels and flags are Boolean, and groups and clusters are numbered."""

    label: Values
    detectors: dict[str, Values]
    weight: Values | None
    group: Values | None
    cluster: Values | None


class Meanings:
    """Turns columns into batches. It remembers the two classes, and the keys seen so far."""

    def __init__(self, request: Request, plan: Plan, max_groups: int) -> None:
        self.groups: dict[tuple[str, ...], int] = {}
        self._request, self._plan, self._max_groups = request, plan, max_groups
        self._clusters: dict[str, int] = {}
        self._classes: list[object] = (
            [1, 0] if request.positive is None else [meaning(request.positive)]
        )
        self._warned: set[str] = set()

    def batch(self, columns: dict[str, FileColumn]) -> Batch:
        """Return the loaded rows of the columns."""
        request, plan = self._request, self._plan
        label = self._truth(columns[plan.label.column], plan.label, self._label_code)
        detectors = {name: self._numbers(columns[s.column]) for name, s in plan.scores.items()}
        for name, flag in plan.flags.items():
            detectors[name] = self._truth(columns[flag.column], flag, self._flag_code)
        return Batch(
            label,
            detectors,
            None if request.weight is None else self._weights(columns[request.weight]),
            self._group([columns[name] for name in request.by]) if request.by else None,
            plan.cluster and self._cluster(columns[plan.cluster.column], plan.cluster.width),
        )

    def _allowed(self, column: FileColumn, values: Array, missing: Array) -> Values:
        if not self._request.omit and missing.any():
            complaint = "the value is missing. Pass --missing omit to leave such rows out."
            raise column.error(np.argmax(missing), complaint)
        return Values(values, missing)

    def _numbers(self, column: FileColumn) -> Values:
        values, missing = column.numbers()
        if column.name not in self._warned and (odd := (values == _USUAL_NULL) & ~missing).any():
            self._warned.add(column.name)
            advice = (
                f"{_USUAL_NULL} counts as a number. If it is missing, pass --null {_USUAL_NULL}"
            )
            tell(f"warning: {column.error(np.argmax(odd), advice)}")
        return self._allowed(column, values, missing)

    def _truth(
        self, column: FileColumn, condition: Condition, class_of: Callable[[str], int]
    ) -> Values:
        _, relation, value = condition
        if relation in ORDERINGS:
            numbers, missing = self._numbers(column)
            with np.errstate(over="ignore"):
                return Values(ORDERINGS[relation](numbers, number_in(value)), missing)
        named = meaning(value) if relation else self._classes[0]

        def code_of(text: str) -> int:
            # Among names of classes, such as kinds of attack, "None" is one.
            is_class = text == named or (isinstance(named, str) and text.lower() == "none")
            if text.lower() in MISSING_WORDS and not is_class:
                return MISSING
            return (meaning(text) == named) != (relation == "!=") if relation else class_of(text)

        codes = column.codes(code_of)
        return self._allowed(column, codes == 1, codes == MISSING)

    def _label_code(self, text: str) -> int:
        label, classes = meaning(text), self._classes
        if label not in classes:
            if isinstance(label, float) and not label.is_integer():
                raise RefusedError("is not a class label. Compare the column, as in 'COLUMN>0.5'.")
            if self._request.positive is None:
                hint = " Outlier detectors mark outliers with -1." * (label == -1)
                raise RefusedError(
                    "is not 0, 1, true or false. Name the positive value: --positive VALUE for "
                    f"labels, and COLUMN=VALUE for a flag.{hint}"
                )
            if len(classes) == 2:
                raise RefusedError(
                    f"is neither --positive {classes[0]!r} nor the other label, {classes[1]!r}. "
                    "For one value against all others, write COLUMN=VALUE."
                )
            classes.append(label)
        return label == classes[0]

    def _flag_code(self, text: str) -> int:
        if text.lower() not in ("true", "false"):
            return self._label_code(text)
        if self._classes[0] == 0:
            raise RefusedError("may mean flagged or the label 1. Write the flag as COLUMN=VALUE.")
        return text.lower() == "true"

    def _weights(self, column: FileColumn) -> Values:
        weights, missing = column.numbers()
        if (invalid := ((weights < 0) | np.isinf(weights)) & ~missing).any():
            row = np.argmax(invalid)
            raise column.error(
                row, f"a weight must be finite and not negative, not {weights[row]}."
            )
        return self._allowed(column, weights, missing)

    def _keys(self, column: FileColumn, seen: dict[str, int], limit: float = np.inf) -> Values:
        def code_of(text: str) -> int:
            if len(seen) >= limit and text not in seen:
                raise self._too_many_groups()
            return seen.setdefault(text, len(seen))

        codes = column.codes(code_of)
        return self._allowed(column, codes, codes == MISSING)

    def _group(self, columns: list[FileColumn]) -> Values:
        """Return a number for each row's combination of keys."""
        keys: list[tuple[str, ...]] = [()]
        codes: Array = np.zeros(1, np.int64)
        missing: Array = np.zeros(1, bool)
        for column in columns:
            seen: dict[str, int] = {}
            own = self._keys(column, seen, self._max_groups)
            texts, missing = list(seen), missing | own.missing
            pairs = np.where(missing, MISSING, codes * len(texts) + own.values)
            distinct = np.unique(pairs[~missing])
            if len(distinct) > self._max_groups:
                raise self._too_many_groups()
            keys = [(*keys[p // len(texts)], texts[p % len(texts)]) for p in distinct.tolist()]
            codes = np.searchsorted(distinct, pairs)
        numbers = [self.groups.setdefault(key, len(self.groups)) for key in keys]
        if len(self.groups) > self._max_groups:
            raise self._too_many_groups()
        return Values(np.where(missing, MISSING, np.array([*numbers, MISSING])[codes]), missing)

    def _too_many_groups(self) -> InputError:
        return InputError(
            f"--by {' --by '.join(self._request.by)} makes more groups than the limit of "
            f"{self._max_groups:,}. Choose a coarser column, or call fastroc.auc_by_group."
        )

    def _cluster(self, column: FileColumn, width: float | None) -> Values:
        if width is None:
            return self._keys(column, self._clusters)
        positions, missing = self._numbers(column)
        return Values(np.floor(positions.astype(np.float64) / width), missing)
