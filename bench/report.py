"""The table and the chart."""

import re
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure
from rows import Row

KERNEL_GROUPS = ("yardstick", "fields", "SPIR", "SYCL", "programs")
COLOURS = ("#2a6fbb", "#5aa469", "#d9822b", "#8e6bbf", "#777777")


def processor() -> str:
    description = Path("/proc/cpuinfo").read_text()
    names = re.findall(r"model name\s*: (.*)", description)
    vectors = next((name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in description), "SIMD")
    return f"{len(names)} cores of an {names[0]} with {vectors}" if names else "an unnamed processor"


def line(row: Row, names: list[str]) -> str:
    cells = [f"{float(f'{row.values[name]:.3g}'):g}" if name in row.values else "-" for name in names]
    advantage = row.advantage()
    return (
        f"| {row.group} | {row.name} | {row.unit} | {' | '.join(cells)} | {f'{advantage:.2f}' if advantage else '-'} |"
    )


def summary(rows: list[Row]) -> list[str]:
    lines = ["| group | geometric mean | worst row |", "| --- | --: | --- |"]
    compared = sorted((row for row in rows if row.advantage()), key=lambda row: row.group)
    for group, members in groupby(compared, lambda row: row.group):
        ratios = {row.name: row.advantage() or 0.0 for row in members}
        worst = min(ratios, key=lambda name: ratios[name])
        if group != "fixed costs":
            lines.append(f"| {group} | {geometric_mean(ratios.values()):.2f} | {ratios[worst]:.2f}, {worst} |")
    return lines


def table(rows: list[Row], names: list[str], machine: dict[str, float]) -> str:
    limits = (
        f"{machine['gflops']:.0f} GFLOPS of fused multiply-adds, and copies at {machine['gigabytes_per_second']} GB/s"
    )
    header = [
        f"| group | row | unit | {' | '.join(names)} | times the best peer |",
        "| --- " * 3 + "| --: " * len(names) + "| --: |",
    ]
    shown = [line(row, names) for row in rows if "cold build" not in row.group]
    return "\n".join([f"Measured on {processor()}, which reach {limits}.", "", *summary(rows), "", *header, *shown, ""])


def chart(rows: list[Row], path: Path) -> None:
    shown = [row for row in rows if row.group in KERNEL_GROUPS and row.advantage()]
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots()
    for group, colour in zip(KERNEL_GROUPS, COLOURS, strict=True):
        bars = {index: (row.advantage() or 1.0) - 1 for index, row in enumerate(shown) if row.group == group}
        if bars:
            axes.bar(list(bars), list(bars.values()), bottom=1, color=colour, label=group)
    axes.set_xticks(range(len(shown)), [row.name for row in shown], rotation=60, ha="right", rotation_mode="anchor")
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_title(f"Softwarp's speed against the faster peer of each row, on {processor()}")
    axes.legend(ncols=len(KERNEL_GROUPS), frameon=False, loc="upper center")
    axes.margins(x=0.01, y=0.2)
    figure.savefig(path, dpi=110)
