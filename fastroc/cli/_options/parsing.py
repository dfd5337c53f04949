"""From the arguments to the options of one command, by way of Typer."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from fastroc.cli._exits import Exit, tell
from fastroc.cli._options.commands import Compare, Merge, Options, Report


def parse_arguments(arguments: list[str] | None) -> Options | Exit:
    """Return the options, or the exit code if Typer has printed help or a usage error instead."""
    # Typer exits with 1 on several mishaps, and 1 means a failed gate. So no work runs inside it.
    parsed: list[Options] = []
    app = typer.Typer(
        help="Exact ROC metrics of CSV, Parquet, Arrow, JSON Lines and LAS files.",
        epilog="Exit codes: 0 fine, 1 a gate failed, 2 bad input or usage, 3 a gate is undecided.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        result_callback=parsed.append,
    )
    for command in (Report, Compare, Merge):
        app.command(cls=_WarnsOfRepeats)(command)
    try:
        app(arguments, prog_name="fastroc")
    except SystemExit as stop:
        if stop.code:
            return Exit.BAD_INPUT
    return parsed[0] if parsed else Exit.FINE


class _WarnsOfRepeats(TyperCommand):
    """Says so when an option's last value replaces an earlier one, which Typer does in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                last = values[str(option.name)]
                tell(f"warning: {option.opts[0]} takes one value. Only the last counts: {last}")
        return super().parse_args(ctx, args)
