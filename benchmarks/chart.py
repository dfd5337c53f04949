"""Draw test_scaling's times: python -m benchmarks.chart build/benchmarks.json docs/scaling.png."""

import re
import sys

from matplotlib.figure import Figure

from benchmarks.table import read_cases


def draw(results, picture):
    times = {
        int(re.sub(r"\D", "", work)): case.seconds
        for work, case in read_cases(results).items()
        if work.startswith("scaling")
    }
    ax = Figure(figsize=(6.4, 4), layout="constrained").add_subplot()
    for name in times[min(times)]:
        ax.loglog(list(times), [best[name] for best in times.values()], "o-", ms=3, label=name)
    ax.set(xlabel="Rows, 1% of them positive", ylabel="Seconds for one AUC")
    ax.grid(alpha=0.3)
    ax.legend()
    ax.figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    draw(*sys.argv[1:])
