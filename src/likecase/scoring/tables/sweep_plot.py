"""`sweep.png`: each main metric against one swept key, with a line for each system and value of the other keys."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype

from likecase.core.terminal import printable
from likecase.scoring.tables.sweep import Sweep

PANELS_IN_ROW = 3
# Lines are drawn this far apart in all, so that equal scores and their bars stay visible.
SPREAD = 0.3
LINES = ["-", "--", ":", "-."]
LONGEST_LABEL = 60


@rc_context({"text.parse_math": False})
def plot_sweep(sweep: Sweep, path: Path) -> None:
    # A sweep of seeds alone has no key for the x axis, and gets this blank one.
    table = sweep.summary.assign(**{"": ""})
    along = max(sweep.compared, key=lambda key: is_numeric_dtype(table[key]), default="")
    others = [key for key in (*sweep.compared, "protocol") if key != along and table[key].nunique() > 1]
    places, systems = list(table[along].unique()), list(table["system"].unique())
    variants = list(dict.fromkeys(map(tuple, table[others].to_numpy())))
    series = list(table.groupby(["system", *others], sort=False))

    rows, columns = -(-len(sweep.shown) // PANELS_IN_ROW), min(len(sweep.shown), PANELS_IN_ROW)
    figure = Figure(figsize=(4 * columns + 4, max(3.4 * rows, 0.22 * len(series) + 0.6)), layout="constrained")
    for number, (metric, title) in enumerate(sweep.shown.items(), 1):
        axes, handles = figure.add_subplot(rows, columns, number), []
        for order, ((system, *values), own) in enumerate(series):
            own, shift = own[own["metric"] == metric], SPREAD * ((order + 0.5) / len(series) - 0.5)
            x = [places.index(value) + shift for value in own[along]]
            colour, line = f"C{systems.index(system)}", LINES[variants.index(tuple(values)) % len(LINES)]
            handles += axes.plot(x, own["mean"], color=colour, linestyle=line, marker="o", markersize=4)
            axes.errorbar(x, own["mean"], own["sd"].fillna(0), fmt="none", color=colour, linewidth=0.8)
        axes.set_xticks(range(len(places)), [_label(place, 20) for place in places])
        axes.set(title=title, xlabel=along)
    names = [", ".join([str(system), *map("{}={}".format, others, values)]) for (system, *values), _ in series]
    heading = "Synthetic data. " * bool(table["synthetic"].any()) + "Mean ± SD over seeds" * bool(sweep.seeds)
    figure.legend(handles, [_label(name) for name in names], loc="outside right upper", fontsize="small", title=heading)
    figure.savefig(path, dpi=130)


def _label(value: object, longest: int = LONGEST_LABEL) -> str:
    text = printable(str(value))
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
