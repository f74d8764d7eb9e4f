"""Measures Softwarp beside the installed peers in one run, and writes results.md, results.json and chart.png."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

import platforms
import report
from rows import Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libsoftwarp.so")
    parser.add_argument("--peers", type=Path, required=True, help="a folder of conda prefixes")
    parser.add_argument("--out", type=Path, required=True, help="where the compiled programs are and the results go")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a regular expression, such as `yardstick/`, `sobel` or `latency`")
    options = parser.parse_args()

    compared = [platforms.softwarp(options.library, options.out), *platforms.peers(options.peers)]
    names = [platform.name for platform in compared]
    if len(compared) == 1:
        print(f"There is no peer in {options.peers}, so results are not confirmed; `make -C bench peers` installs two.")
    bench, rows = Bench(compared, options.out.resolve(), options.rounds, options.only), []
    for row in bench.rows():
        print(report.line(row, names), flush=True)
        rows.append(row)

    machine = bench.machine()
    (options.out / "results.json").write_text(
        json.dumps({"machine": machine, "rows": list(map(asdict, rows))}, indent=1)
    )
    (options.out / "results.md").write_text(report.table(rows, names, machine))
    report.chart(rows, options.out / "chart.png")
    print("", *report.summary(rows), f"\nThe table and the chart are in {options.out.resolve()}.", sep="\n")


if __name__ == "__main__":
    main()
