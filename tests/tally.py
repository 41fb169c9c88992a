"""Counts the test cases that `./run test` ran, and fails unless all went well.

Each argument is a step: FOLDER/check for `make check`, or FOLDER/NAME for a run of pytest that wrote FOLDER/NAME.xml.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

CMOCKA_LINE = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\]")
CMOCKA_VERDICTS = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
AUTOMAKE_VERDICTS = {"PASS": "passed", "SKIP": "skipped"}


def cmocka_cases(log):
    """A case that starts and has no verdict failed. cmocka repeats verdicts in its summary."""
    verdicts, running = [], False
    for word in CMOCKA_LINE.findall(log):
        if word == "RUN":
            verdicts.append("failed")
        elif running:
            verdicts[-1] = CMOCKA_VERDICTS[word]
        running = word == "RUN"
    return Counter(verdicts)


def with_exit(counts, succeeded):
    """A crash, a leak or a failed build is a failure even if no case reports one."""
    return counts if succeeded or counts["failed"] else counts + Counter(failed=1)


def check_cases(build):
    counts = Counter()
    for result in build.rglob("*.trs"):
        match = re.search(r":test-result: (\w+)", result.read_text())
        verdict = AUTOMAKE_VERDICTS.get(match and match[1], "failed")
        cases = cmocka_cases(result.with_suffix(".log").read_text(errors="replace"))
        counts += with_exit(cases or Counter([verdict]), verdict != "failed")
    return counts


def pytest_cases(report):
    counts = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        tags = {child.tag for child in case}
        counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    return counts


def main(steps):
    total = Counter()
    for step in map(Path, steps):
        cases = check_cases(step.parent) if step.name == "check" else pytest_cases(step.with_suffix(".xml"))
        status = int(step.with_suffix(".exit").read_text())
        counts = with_exit(cases, status == 0 and bool(cases))
        if counts["failed"]:
            print(f"FAILED: {step} (exit status {status}, {sum(cases.values())} cases reported)")
        total += counts
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
