"""On a real pool: a sweep of 200 with ordinary troubles runs under `htlog fix --follow`, which is killed on the way.

Usage: overnight.py HTLOG FOLDER. It takes 13 minutes, since a hung job is a straggler only after ten.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

PROGRAM = """#!/bin/sh
case $1 in
  1[0-4]) exec perl -e 'for (1..20) { push @a, chr(64 + $_) x (10 << 20); sleep 1 } sleep 3' ;;
  2[0-4]) mkdir $2/tried.$1 2>/dev/null && { echo 'curl: (56) Connection reset by peer' >&2; exit 56; } ;;
  30) mkdir $2/tried.$1 2>/dev/null && sleep 9999 ;;
  50) echo "KeyError: 'pt'" >&2; exit 1 ;;
esac
exit 0
"""
SUBMIT = """executable = run.sh
arguments = $(Process) {folder}
should_transfer_files = YES
transfer_input_files = inputs/$(Process).dat
error = $(Process).err
log = job.log
request_memory = 64MB
request_disk = 10MB
periodic_hold = JobStatus == 2 && MemoryUsage > RequestMemory
queue 200
"""
MISSING_INPUT = 40


def main(htlog: str, folder: Path) -> None:
    (folder / "inputs").mkdir(parents=True)
    for number in set(range(200)) - {MISSING_INPUT}:
        (folder / f"inputs/{number}.dat").write_text("1")
    (folder / "run.sh").write_text(PROGRAM)
    (folder / "run.sh").chmod(0o755)
    (folder / "job.sub").write_text(SUBMIT.format(folder=folder))
    subprocess.run(["condor_submit", "job.sub"], cwd=folder, check=True)
    options = ["--follow", "--yes", "--verify", "--retries", "2", "--restart-stuck", "--timeout", "20m", "--json"]
    command = [htlog, "fix", *options, "--notify", "cat >> notices"]
    first = subprocess.Popen(command, cwd=folder)
    while "Job was released" not in (folder / "job.log").read_text() and first.poll() is None:
        time.sleep(0.2)
    first.kill()
    result = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).stdout)

    outcomes = {name: units for name, units in result["work"]["outcomes"].items() if units}
    left = sorted(finding["id"] for finding in result["findings"] if finding["severity"] == "error")
    notices = (folder / "notices").read_text().split("htlog on ")[1:]
    print(outcomes, left, f"{len(notices)} notices")
    assert outcomes == {"held": 1, "succeeded": 198, "failed": 1}
    assert left == ["input-missing", "job-failed"]
    # One for each of those, and one at the end.
    assert len(notices) == 3
    assert result["jobs"] == 200 + 5 + 1


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
