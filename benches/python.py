"""The Python module beside `htcondor2.JobEventLog`: `python benches/python.py BIG_LOG [PLAIN_BINARY]`.

It needs the packages htlog and htcondor. Each loop runs in a process of its own, and imports are not timed.
With the plain binary, it also says what starting through Python adds to the command.
"""

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple

THEIRS = "htcondor2.JobEventLog(log).events(0)"
TO_DICT = "for event in {}: dict(event)"
TO_TYPE = "for event in {}: event.type"
PROGRAM = """
import resource, sys, time, {module}
log, wall, cpu = sys.argv[1], time.perf_counter(), time.process_time()
{work}
print(time.perf_counter() - wall, time.process_time() - cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
STARTS = 50


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_kib: float


def measure(module: str, work: str, log: Path, runs: int) -> Cost:
    words = [sys.executable, "-c", PROGRAM.format(module=module, work=work), str(log)]
    environment = {**os.environ, "CONDOR_CONFIG": "/dev/null"}
    costs = [Cost(*map(float, subprocess.check_output(words, env=environment).split())) for _ in range(runs)]
    return Cost(*map(statistics.median, zip(*costs)))


def start_ms(program: Path) -> float:
    times = []
    for _ in range(STARTS):
        started = time.perf_counter()
        subprocess.run([program, "--version"], stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("binary", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=3, help="of each loop; the median is shown")
    arguments = parser.parse_args()

    def row(module: str, work: str, base: "Cost | None" = None) -> Cost:
        cost = measure(module, work, arguments.log, arguments.runs)
        ratios = f"{base.wall / cost.wall:.1f} ({base.cpu / cost.cpu:.1f} by CPU)" if base else "1"
        print(f"| `{work}` | {cost.wall:.2f} s | {cost.cpu:.2f} s | {ratios} | {cost.peak_kib / 1024:.0f} MiB |")
        return cost

    print("| Work | Time | CPU time | Times as fast | Peak memory |\n|---|---|---|---|---|")
    to_dict = row("htcondor2", TO_DICT.format(THEIRS))
    row("htlog", TO_DICT.format("htlog.events(log)"), to_dict)
    # `read` is compared with the least that a loop must do to know the jobs' states.
    to_type = row("htcondor2", TO_TYPE.format(THEIRS))
    row("htlog", TO_TYPE.format("htlog.events(log)"), to_type)
    row("htlog", "htlog.read(log, queue=False).counts", to_type)
    row("htlog", "htlog.read(log, queue=False).jobs", to_type)
    if arguments.binary:
        plain, script = start_ms(arguments.binary), start_ms(Path(sysconfig.get_path("scripts"), "htlog"))
        print(f"\n`htlog --version` takes {plain:.1f} ms as a binary, and {script:.1f} ms through Python.")


if __name__ == "__main__":
    main()
