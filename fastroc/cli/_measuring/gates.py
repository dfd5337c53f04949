"""Whether the figures pass --min-auc and --max-drop. Any other verdict is told with its reason."""

from fastroc.cli._exits import Exit, tell
from fastroc.cli._measuring.results import Json


def gate_aucs(results: list[Json], min_auc: float) -> Exit:
    """Return the verdict on several results. One failure outweighs any that are undecided."""
    verdicts = {_gate_auc(result, min_auc) for result in results}
    return Exit.GATE_FAILED if Exit.GATE_FAILED in verdicts else max(verdicts)


def _gate_auc(result: Json, min_auc: float) -> Exit:
    low, high = result["auc_bounds"] or [result["auc"]] * 2
    if low >= min_auc:
        return Exit.FINE
    if high < min_auc:
        tell(f"gate failed: {result['score']} has an AUC of {result['auc']}, below {min_auc}.")
        return Exit.GATE_FAILED
    reason = result["undefined"] or f"the sketch bounds it by {low} and {high}. Drop --sketch"
    tell(f"gate undecided: the AUC of {result['score']} is unknown: {reason}.")
    return Exit.GATE_UNDECIDED


def gate_drop(comparison: Json, max_drop: float | None) -> Exit:
    """Return the verdict on a paired test."""
    if comparison["passed"] is None:
        tell("gate undecided: the AUCs are undefined.")
        return Exit.GATE_UNDECIDED
    if not comparison["passed"]:
        drop = comparison["difference"]["estimate"]
        tell(f"gate failed: the candidate's AUC is {drop} below the baseline's, over {max_drop}.")
        return Exit.GATE_FAILED
    return Exit.FINE
