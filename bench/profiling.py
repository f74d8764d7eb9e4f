"""What profiling costs: the time of each yardstick kernel under the profiler, against the plain run.

profiling.py LIBRARY [ROUNDS]
"""

import statistics
import sys
import tempfile
from pathlib import Path

import platforms
from platforms import Platform
from rows import HERE, Bench

GOAL = 10


def main(library: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain = platforms.softwarp(library, Path(folder))
        profiled = Platform("profiled", plain.variables | {"SOFTWARP_PROFILE": f"{folder}/counts"})
        # This also checks that both runs give the same results.
        bench, ratios = Bench([plain, profiled], Path(folder), rounds, ""), []
        print("| kernel | plain, ms | profiled, ms | times |\n| --- | --: | --: | --: |")
        for source in sorted(HERE.glob("kernels/yardstick/*.cl")):
            before, after = (seconds * 1e3 for seconds in bench.kernel(source)["kernel"].values())
            ratios.append(after / before)
            print(f"| {source.stem} | {before:.2f} | {after:.2f} | {ratios[-1]:.1f} |", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"\nProfiling takes {mean:.1f} times as long, as a geometric mean; the goal is at most {GOAL}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3)
