#!/usr/bin/env python3
"""Holds `htlog rerun` against real job ads: reruns.py HTLOG FOLDER

Run it as a user of a pool. It submits held jobs from many submit files, removes them, changes their folders as people
do, and submits what `rerun` writes. Each new ad must equal the first, or else the job must have been left out.
"""

import itertools
import json
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

Ads = dict[str, dict[str, Any]]

MAY_DIFFER = {
    *("ClusterId", "ProcId", "QDate", "EnteredCurrentStatus", "GlobalJobId", "ServerTime", "SubmitEventUserNotes"),
    *("JobSubmitFile", "TotalSubmitProcs", "AutoClusterId", "AutoClusterAttrs"),
}
FILES = {
    "run.sh": "#!/bin/sh\n",
    "list": "a\nb c\ncaf\xe9\n",
    "rows": "a, 1\nb, 2 3\nc, $(Process)\n",
    "common.inc": "request_disk = 2MB\nprefix = p\n",
    **dict.fromkeys(["in/a.dat", "in/b.dat", "in/c.dat", "d1/x", "d2/x", "d3/x"], ""),
}
QUEUES = [
    "s = x$(Process)\nqueue 3",
    "queue s in a, b, c",
    "queue 2 s in (a b)",
    "queue s from list",
    "queue s, n from rows",
    "queue s from [1:] rows",
    "queue s matching files in/*.dat",
    "queue s matching dirs d*",
    "queue s from (\n x$(Process)\n y$(Cluster)\n z\n)",
    "s = one\nqueue\ns = two\nrequest_cpus = 2\nqueue 2",
]
COMMANDS = [
    "arguments = $(s) $(Process) $(Step) $(Row)\nerror = $(Cluster).$(Process).err",
    'arguments = "\'$(s)\' ""q"""\nenvironment = "ITEM=\'$(s)\' N=$(Process)"',
    "arguments = $Fn(s) $INT(Process,%03d)\noutput = $INT(Process,%02d).out",
    'm = $(Process) * 100 + 100\nrequest_memory = $INT(m)\n+Item = "$(s)"',
    "include : common.inc\narguments = $(prefix) $(s) $(size:10)\nbatch_name = run$(Cluster)",
    "initialdir = d1\narguments = $(s)\nmax_retries = 2\nrequirements = Memory > $(Process)",
]
# How it is submitted, and what happens once its jobs have been removed.
HISTORIES = [
    ("condor_submit job.sub", "true"),
    ("condor_submit job.sub size=77 -append priority=4", "true"),
    ("condor_submit job.sub", "tac list > t; mv t list; tac rows > t; mv t rows; touch in/0.dat; mkdir d0"),
    ("condor_submit job.sub", "sed -i '1i z, 0' list rows; sed -i 's/in a,/in z,/' job.sub; condor_submit job.sub"),
    ("condor_submit job.sub", "sed -i '/^arguments/s/$(s)/z$(s)/' job.sub; condor_submit job.sub"),
    ("mkdir sub; mv job.sub sub; condor_submit sub/job.sub", "true"),
]


class Case(NamedTuple):
    folder: Path
    text: str
    submit: str
    then: str

    def shell(self, line: str) -> int:
        return subprocess.run(line, shell=True, cwd=self.folder, capture_output=True, check=False).returncode

    def write(self) -> None:
        head = f"executable = run.sh\nlog = {self.folder}/job.log\nhold = true\n"
        for name, text in {**FILES, "job.sub": head + self.text + "\n"}.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text.encode("latin-1"))
        (self.folder / "run.sh").chmod(0o755)


def ads_under(constraint: str) -> Ads:
    output = subprocess.check_output(["condor_q", "-json", "-constraint", constraint]).decode("latin-1")
    return {f"{ad['ClusterId']}.{ad['ProcId']}": ad for ad in json.loads(output or "[]")}


def make_cases(root: Path) -> list[Case]:
    """Every pair of a queue statement and some commands, each with two of the histories."""
    cases = []
    for number, (queue, commands) in enumerate(itertools.product(QUEUES, COMMANDS)):
        first = number + number // len(COMMANDS)
        for history in (first, first + len(HISTORIES) // 2):
            cases.append(Case(root / str(len(cases)), f"{commands}\n{queue}", *HISTORIES[history % len(HISTORIES)]))
    return cases


def main(htlog: str, root: Path) -> int:
    cases = make_cases(root)
    ours = f'regexp("^{root}/", UserLog)'
    for case in cases:
        case.write()
    # A file that was written in the second of the submission may have been written after it.
    time.sleep(3)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda case: case.shell(case.submit), cases))
        first = ads_under(ours)
        subprocess.run(["condor_rm", "-constraint", ours], capture_output=True, check=True)
        while ads_under(ours):
            time.sleep(1)
        time.sleep(3)
        list(pool.map(lambda case: case.shell(case.then), cases))
        clusters = {Path(ad["UserLog"]).parent: ad["ClusterId"] for ad in first.values()}
        cases = [case for case in cases if case.folder in clusters]

        def rerun(case: Case) -> int:
            jobs = ",".join(job for job, ad in first.items() if Path(ad["UserLog"]).parent == case.folder)
            status = case.shell(f"{htlog} rerun --job {jobs} -o rerun.sub > rerun.txt 2>&1")
            case.shell("for file in rerun*.sub; do condor_submit $file; done")
            return status

        statuses = dict(zip((case.folder for case in cases), pool.map(rerun, cases)))
    again = {}
    for ad in ads_under(ours).values():
        if found := re.search(r"\d+\.\d+", ad.get("SubmitEventUserNotes", "")):
            again[found[0]] = ad
    subprocess.run(["condor_rm", "-constraint", ours], capture_output=True, check=False)

    counts: Counter[str] = Counter(equal=0, declined=0, different=0)
    for job, ad in first.items():
        folder = Path(ad["UserLog"]).parent
        new = again.get(job, {})
        changed = {name: (ad.get(name), new.get(name)) for name in (ad.keys() | new.keys()) - MAY_DIFFER}
        changed = {name: values for name, values in changed.items() if values[0] != values[1]}
        if not changed:
            counts["equal"] += 1
        elif not new and statuses[folder] == 1:
            counts["declined"] += 1
        else:
            counts["different"] += 1
            print(folder, job, changed if new else "was not rerun, and `rerun` did not exit 1")
    print(f"{len(cases)} submit files:", ", ".join(f"{count} {name}" for name, count in counts.items()))
    return int(counts["different"] > 0 or counts["equal"] == 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve()))
