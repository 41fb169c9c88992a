"""The closing line of `./run test` must hide no failure."""

import pytest

import tally

PASSES = "[ RUN      ] a\n[       OK ] a\n"
SKIPS = "[ RUN      ] b\n[  SKIPPED ] b\n[  SKIPPED ] 1 test(s), listed below:\n[  SKIPPED ] b\n"
FAILS = "[ RUN      ] c\n[  FAILED  ] c\n[  FAILED  ] 1 test(s), listed below:\n[  FAILED  ] c\n"
GOOD = {"log": PASSES, "result": "PASS", "check": 0, "report": "<testcase/>", "pytest": 0}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, (2, 0, 0)),
        ({"log": PASSES * 2 + SKIPS}, (3, 0, 1)),
        ({"log": PASSES + FAILS, "result": "FAIL", "check": 2}, (2, 1, 0)),
        ({"log": PASSES + "LeakSanitizer", "result": "FAIL", "check": 2}, (2, 1, 0)),
        ({"log": PASSES + "[ RUN      ] calls_exit\n"}, (2, 1, 0)),
        ({"log": "", "result": "FAIL", "check": 2}, (1, 1, 0)),
        ({"log": "", "result": "SKIP"}, (1, 0, 1)),
        ({"result": None, "check": 2}, (1, 1, 0)),
        ({"result": None}, (1, 1, 0)),
        ({"report": "<testcase><error/></testcase><testcase><skipped/></testcase>", "pytest": 1}, (1, 1, 1)),
        ({"report": None, "pytest": 139}, (1, 1, 0)),
        ({"pytest": 2}, (2, 1, 0)),
    ],
)
def test_tally(tmp_path, capsys, changes, expected):
    run = {**GOOD, **changes}
    (tmp_path / "unit.log").write_text(run["log"])
    if run["result"]:
        (tmp_path / "unit.trs").write_text(f":test-result: {run['result']}\n")
    if run["report"]:
        (tmp_path / "pytest.xml").write_text(f"<testsuite>{run['report']}</testsuite>")
    for step in ("check", "pytest"):
        (tmp_path / f"{step}.exit").write_text(f"{run[step]}\n")
    assert tally.main([tmp_path / "check", tmp_path / "pytest"]) == (expected[1] > 0)
    assert capsys.readouterr().out.splitlines()[-1] == "{} passed, {} failed, {} skipped".format(*expected)
