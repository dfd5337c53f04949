"""Whether the figures pass --min-auc and --max-drop.

Over all rows, the estimate decides. A group is smaller, and one of many, so that an estimate would
often fail by luck: it fails only if its whole interval does, or its estimate where it has none.
A group in which a detector gave no score at all fails too, unless it has only one class.
"""

import math

from fastroc.cli._exits import Exit, tell
from fastroc.cli._measuring.results import Json, group_name, interval_of
from fastroc.cli._options.commands import Compare, Report

_NAMED_UNJUDGED = 10
_NO_SCORE = "has no score in any row. Is the detector running?"


class Gate:
    """The verdicts of a run. Each is true, false, or None where the figure is unknown."""

    def __init__(self) -> None:
        self._failures: list[str] = []
        self._undecided: list[str] = []
        self._unjudged: list[str] = []

    def judge_auc(self, result: Json, options: Report, has_scores: bool) -> bool | None:
        """Return whether a result of `report` passes --min-auc, which a flag always does."""
        least, auc, name = options.min_auc, result["auc"], result["score"]
        low, high = result["auc_bounds"] or [auc] * 2
        if least is None or auc is None or low >= least:
            return True
        evidence = ""
        if result["group"] is not None:
            name += f" in {group_name(result['group'])}"
            if not has_scores and result["omitted"]["positives"] and result["omitted"]["negatives"]:
                self._failures.append(f"{name} {_NO_SCORE}")
                return False
            if self._is_too_small(name, result, options.has_closed_intervals()):
                return None
            if ends := interval_of(result):
                if ends[1] >= least:
                    return True
                evidence = f" Its 95% interval ends at {ends[1]:.4f}."
        if high < least:
            self._failures.append(f"{name} has an AUC of {auc}, below {least}.{evidence}")
            return False
        reason = result["undefined"] or f"the sketch bounds it by {low} and {high}. Drop --sketch"
        self._undecided.append(f"the AUC of {name} is unknown: {reason}.")
        return None

    def judge_drop(self, comparison: Json, options: Compare, dead: list[str]) -> bool | None:
        """Return whether a paired test passes --max-drop. The `dead` scored neither class."""
        most, drop = options.max_drop, comparison["difference"]
        if most is None or drop["estimate"] <= most:
            return True
        where = ""
        if group := comparison.get("group"):
            where = f"in {group_name(group)}, "
            if dead:
                self._failures += [f"{where}{name} {_NO_SCORE}" for name in dead]
                return False
            if self._is_too_small(group_name(group), comparison, not options.weight):
                return None
            if drop["low"] <= most:
                return True
        if math.isnan(drop["estimate"]):
            self._undecided.append("the AUCs are undefined.")
            return None
        self._failures.append(
            f"{where}the candidate's AUC is {drop['estimate']} below the baseline's, over {most}."
        )
        return False

    def conclude(self) -> Exit:
        """Tell what did not pass, and return the exit code. A failure outweighs the undecided."""
        if self._unjudged:
            named, more = self._unjudged[:_NAMED_UNJUDGED], self._unjudged[_NAMED_UNJUDGED:]
            rest = f"; and {len(more):,} more" if more else ""
            tell(
                f"note: too few rows of one class for the gate to judge: {'; '.join(named)}{rest}."
            )
        for failure in self._failures:
            tell(f"gate failed: {failure}")
        for reason in self._undecided:
            tell(f"gate undecided: {reason}")
        if self._failures:
            return Exit.GATE_FAILED
        return Exit.GATE_UNDECIDED if self._undecided else Exit.FINE

    def _is_too_small(self, name: str, group: Json, needs_two: bool) -> bool:
        """Note a group that lacks a class, or the second row of one that an interval needs."""
        fewest = min(group["positives"], group["negatives"])
        if too_small := fewest == 0 or (needs_two and fewest == 1):
            self._unjudged.append(name)
        return bool(too_small)
