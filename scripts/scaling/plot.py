"""A figure for each application and mode, and one that compares the applications' efficiency."""

import io
import itertools
from collections import Counter
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    EngFormatter,
    Formatter,
    NullLocator,
    PercentFormatter,
    StrMethodFormatter,
)

from scaling.machine import NOT_SPEED_UP
from scaling.table import Row

MARKERS = "osD^v<>"
REFERENCE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}


Style = dict[str, Any]


def draw(axes: Axes, series: list[Row], across: str, column: str, **style: Any) -> None:
    known = [row for row in series if row.get(column) is not None]
    axes.plot([row[across] for row in known], [row[column] for row in known], **style)


def scale_values(axes: Axes, formatter: Formatter) -> None:
    """From zero, unless the values differ so much that the small ones would vanish."""
    top = axes.dataLim.y1
    if top > 100 * axes.dataLim.minposy:
        axes.set_yscale("log", nonpositive="mask")
    else:
        axes.set_ylim(0, 1.1 * top if top > 0 else 5)
    axes.yaxis.set_major_formatter(formatter)


def hardware(row: Row) -> str:
    parts = (row["gpu"], f"{row['cores']} cores of {row['processor']}")
    commit = row["commit"][:10] + row["commit"][40:]
    version = "" if commit == "unknown" else f"commit {commit}"
    ran_on = "; ".join(part for part in (*parts, version) if part)
    machine = row.get("estimated_machine") or "a described machine"
    return f"Estimated for {machine}, on {ran_on}" if row.get("estimate") else ran_on


def explain_bytes(moved: Axes, has_bound: bool, *others: Line2D) -> None:
    keys = [Line2D([], [], color="grey", label="first run"), *others]
    if has_bound:
        keys.append(Line2D([], [], label="least possible for a first run", **REFERENCE))
    moved.legend(handles=keys)


def draw_devices(moved: Axes, memory: Axes, series: list[Row], style: Style) -> None:
    draw(moved, series, "count", "first_bytes_moved", **style)
    draw(moved, series, "count", "last_bytes_moved", linestyle=":", fillstyle="none", **style)
    draw(moved, series, "count", "least_bytes", **REFERENCE)
    moved.set_title("Bytes moved by one run")
    repeat = Line2D([], [], color="grey", linestyle=":", label="last repeat")
    explain_bytes(moved, series[0]["least_bytes"] is not None, repeat)
    draw(memory, series, "count", "memory_over_even", **style)
    memory.set_title("Balance: the fullest device's memory over an even share")
    memory.axhline(1, **REFERENCE)


def draw_ranks(moved: Axes, memory: Axes, series: list[Row], style: Style) -> None:
    draw(moved, series, "ranks", "first_bytes_between_ranks", **style)
    draw(moved, series, "ranks", "least_bytes_between_ranks", **REFERENCE)
    moved.set_title("Bytes between ranks in one run")
    explain_bytes(moved, series[0]["least_bytes"] is not None)
    draw(memory, series, "ranks", "rank_memory_over_one", **style)
    memory.set_title("The fullest rank's peak memory over one process's")
    if series[0]["ranks"] == 1:
        exponent, first = series[0].get("data_exponent", 1), series[0]["size"] or 1
        even = [((row["size"] or 1) / first) ** exponent / row["ranks"] for row in series]
        memory.plot([row["ranks"] for row in series], even, **REFERENCE)
        memory.legend(handles=[Line2D([], [], label="an even share", **REFERENCE)])
    else:
        memory.text(0.5, 0.5, "needs 1 among --ranks", ha="center", transform=memory.transAxes)


def draw_estimates(sent: Axes, host: Axes, series: list[Row], style: Style) -> None:
    draw(sent, series, "total", "bytes_sent", **style)
    sent.set_title("Bytes that the played rank sends (counted)")
    draw(host, series, "total", "host_seconds", **style)
    host.set_title("That rank's time in the runtime itself (measured)")


def name_series(row: Row, across: str) -> str:
    where = " on one device" if row["mode"] == "weak" else ""
    name: str = (f"size {row['base_size']:,}{where}, " if row["base_size"] else "") + row["policy"]
    if across == "count":
        return name + (f", {row['ranks']} ranks" if row["ranks"] > 1 else "")
    if across == "total" and not row["counts_are_series"]:
        return name
    return f"{name}, {row['count']} device{'s' * (row['count'] > 1)} a rank"


def name_axis(row: Row, across: str) -> str:
    if across == "ranks":
        return "ranks"
    devices = "emulated devices" if row["devices"].startswith("emu") else "devices"
    if across == "total":
        return "GPUs (not run: estimated)" if row["estimate"] else f"{devices} in all"
    return devices + (" on each rank" if row["ranks"] > 1 else "")


def with_totals(rows: list[Row]) -> list[Row]:
    several = all(len({row[key] for row in rows}) > 1 for key in ("ranks", "count"))
    return [
        row | {"total": row["ranks"] * row["count"], "counts_are_series": several} for row in rows
    ]


def with_labels(rows: list[Row]) -> list[Row]:
    """Programs keep their folders if only those tell them apart. Fonts have no stray bytes."""
    owners = Counter(label for label, _ in {(row["label"], row["app"]) for row in rows})
    texts = (row["label" if owners[row["label"]] == 1 else "app"] for row in rows)
    labels = (" ".join(text.encode(errors="replace").decode().split()) for text in texts)
    return [row | {"label": label} for row, label in zip(rows, labels, strict=True)]


def label_of(row: Row) -> str:
    return str(row.get("label", row["app"]))


def style_of(number: int) -> Style:
    return {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)]}


def longest_note(rows: list[Row]) -> str:
    return max((str(row["note"]) for row in rows), key=len)


def qualifier(rows: list[Row]) -> str:
    if rows[0].get("estimate"):
        return " (estimate)"
    return " (shared hardware: not a speed-up)" if NOT_SPEED_UP in longest_note(rows) else ""


def finish_efficiency(axes: Axes, title: str) -> None:
    axes.set_title(title)
    axes.axhline(1, **REFERENCE)
    axes.set_ylim(0, 1.1 * max(axes.dataLim.y1, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def finish_axis(axes: Axes, rows: list[Row], across: str) -> None:
    ticks = sorted({row[across] for row in rows})
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(name_axis(rows[0], across))
    axes.grid(alpha=0.3)


def set_title(figure: Figure, title: str, rows: list[Row]) -> None:
    note = longest_note(rows).replace(". ", "\n")
    figure.suptitle(f"{title}\n{note}".strip())


def figure_of(rows: list[Row]) -> Figure:
    """The rows are successes of one application and mode, with each series in one piece."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    time, efficiency, moved, memory = figure.subplots(2, 2).flat
    rows = with_totals(rows)
    across = "ranks" if len({row["ranks"] for row in rows}) > 1 else "count"
    across = "total" if rows[0].get("estimate") else across
    draw_costs = {"count": draw_devices, "ranks": draw_ranks, "total": draw_estimates}[across]
    legend = []
    groups = itertools.groupby(rows, lambda row: name_series(row, across))
    for i, (label, group) in enumerate(groups):
        series, style = list(group), style_of(i)
        draw(time, series, across, "seconds", **style)
        draw(efficiency, series, across, "efficiency", **style)
        draw_costs(moved, memory, series, style)
        legend.append(Line2D([], [], label=label, **style))

    time.set_title("Time" + qualifier(rows))
    scale_values(time, EngFormatter("s"))
    finish_efficiency(efficiency, "Efficiency" + qualifier(rows))
    scale_values(moved, EngFormatter("B"))
    scale_values(memory, EngFormatter("s") if across == "total" else StrMethodFormatter("{x:g}"))
    for axes in (time, efficiency, moved, memory):
        finish_axis(axes, rows, across)
    command = "" if rows[0].get("is_program") else "cleave "
    set_title(figure, f"{command}{label_of(rows[0])}: {rows[0]['mode']} scaling", rows)
    figure.legend(
        handles=legend, loc="outside lower center", ncols=2, title=hardware(rows[0]), frameon=False
    )
    return figure


def draw_comparison(axes: Axes, rows: list[Row], styles: dict[tuple[str, int], Style]) -> None:
    """An application's name says enough, unless it has several series. `styles` gathers those."""
    for app, its_rows in itertools.groupby(rows, lambda row: row["app"]):
        groups = itertools.groupby(its_rows, lambda row: name_series(row, "total"))
        named = [(name, list(series)) for name, series in groups]
        for i, (name, series) in enumerate(named):
            label = label_of(series[0]) + (f": {name}" if len(named) > 1 else "")
            style = styles.setdefault((app, i), style_of(len(styles)))
            draw(axes, series, "total", "efficiency", label=label, **style)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)


def comparison_of(rows: list[Row]) -> Figure:
    """The rows are all the successes of a sweep. Each mode gets a panel."""
    rows = with_totals(rows)
    modes = list(dict.fromkeys(row["mode"] for row in rows))
    figure = Figure(figsize=(3 + 5 * len(modes), 6.5), layout="constrained")
    styles: dict[tuple[str, int], Style] = {}
    for axes, mode in zip(figure.subplots(1, len(modes), squeeze=False).flat, modes, strict=True):
        its_rows = [row for row in rows if row["mode"] == mode]
        draw_comparison(axes, its_rows, styles)
        finish_efficiency(axes, f"{mode.capitalize()} scaling{qualifier(rows)}")
        finish_axis(axes, its_rows, "total")
    set_title(figure, "Efficiency, against the fewest devices", rows)
    figure.supxlabel(hardware(rows[0]), fontsize="small")
    return figure


def as_png(draw_figure: Callable[[list[Row]], Figure], rows: list[Row]) -> bytes:
    image = io.BytesIO()
    with matplotlib.rc_context({"text.parse_math": False}):
        draw_figure(rows).savefig(image, format="png", dpi=110)
    return image.getvalue()
