import errno
import multiprocessing
import pickle
import sys
import types
from datetime import date, datetime, timedelta

import pytest
from conftest import ENDED, FIXTURES, HELD, SUBMITTED, append

import htlog

MEMORY = FIXTURES / "pool/memory.log"


def test_paths_are_text_or_paths_or_several(log):
    for paths in [None, "job.log", "~/job.log", b"job.log", log, [log], log.parent.glob("*.log")]:
        assert [job.id for job in htlog.read(paths).jobs] == ["12.0"]


@pytest.mark.parametrize(
    ("choice", "ids"),
    [
        ({"jobs": 12}, ["12.0"]),
        ({"jobs": ["12.0", 16]}, ["12.0", "16.0"]),
        ({"until": date(2026, 12, 26)}, ["16.0"]),
        ({"until": datetime(2020, 1, 1)}, []),
        ({"until": timedelta(days=36500)}, []),
    ],
)
def test_jobs_are_chosen(choice, ids, log):
    assert [job.id for job in htlog.read([log, MEMORY], **choice).jobs] == ids


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"paths": []}, ValueError, "paths is empty"),
        ({"paths": 3}, TypeError, "PathLike"),
        ({"jobs": 12.10}, TypeError, "not a float"),
        ({"jobs": "twelve"}, ValueError, "expected a cluster"),
        ({"since": "2h"}, TypeError, "since must be"),
        ({"mine": True, "queue": False}, ValueError, "queue cannot be False"),
    ],
)
def test_a_wrong_argument_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        htlog.read(**arguments)


@pytest.mark.parametrize("function", [htlog.read, lambda path: list(htlog.events(path))])
def test_errors_are_the_built_in_ones(function, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"^absent\.log: no such file") as missing:
        function("absent.log")
    copy = pickle.loads(pickle.dumps(missing.value))
    assert (copy.path.name, copy.kind, copy.errno) == ("absent.log", "not-found", errno.ENOENT)
    (tmp_path / "notes.log").write_text("Dear diary\n" * 3)
    with pytest.raises(ValueError, match="not an HTCondor event log"):
        function("notes.log")


def test_one_bad_input_hides_no_other(log):
    run = htlog.read([log, "absent.log"])
    assert (run.counts.idle, [type(error) for error in run.errors]) == (1, [htlog.NotFoundError])
    assert "absent.log: no such file" in repr(run)


def test_a_logs_text_stays_text(log):
    append(log, HELD.format("<script>alert(1)</script> \x1b[2J $x$"))
    run = htlog.read(log)
    assert "\x1b" in run.jobs[0].reason
    for result in [run, run.findings, run.findings[0]]:
        assert ("<script>" in str(result), "\\u{1b}[2J" in str(result), "\x1b" in str(result)) == (True, True, False)
        assert "&lt;script&gt;" in result._repr_html_()
        assert "<script" not in result._repr_html_()


def test_a_list_shows_what_it_now_has():
    maps = htlog.maps(FIXTURES / "htmap")
    dropped = maps.pop(0)
    for shown in [repr(maps), maps._repr_html_()]:
        assert (dropped.tag in shown, maps[0].tag in shown) == (False, True)


def test_results_can_be_pickled():
    run = htlog.read(MEMORY)
    for result in [run.jobs, run.counts, run.findings, htlog.maps(FIXTURES / "htmap")]:
        copy = pickle.loads(pickle.dumps(result))
        assert (copy, repr(copy)) == (result, repr(result))


def held(path):
    return htlog.read(path).counts.held


def test_it_works_in_a_forked_process():
    assert held(MEMORY) == 1
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(held, [MEMORY]).get(timeout=60) == 1


def test_a_table_has_every_job_and_the_same_types_when_empty(log):
    pandas = pytest.importorskip("pandas")
    log.write_text("".join(SUBMITTED.replace("012.000", f"012.{proc:03}") for proc in range(5000)))
    table = htlog.read(log).to_pandas()
    assert (len(table), table["id"][10], table["submitted"][0]) == (5000, "12.10", pandas.Timestamp("2026-12-26 11:59"))
    assert table["exit_code"].isna().all()
    assert htlog.read(log, jobs=1).to_pandas().dtypes.equals(table.dtypes)


def test_only_a_table_needs_pandas(log, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    run = htlog.read(log)
    with pytest.raises(ImportError, match="pip install pandas"):
        run.to_pandas()


def use_htmap(monkeypatch, folder):
    monkeypatch.setitem(sys.modules, "htmap", types.SimpleNamespace(settings={"HTMAP_DIR": folder}))


def test_maps_are_found_where_this_programs_htmap_has_them(monkeypatch):
    with pytest.raises(htlog.Error, match="HTMAP_DIR"):
        htlog.maps()
    use_htmap(monkeypatch, FIXTURES / "htmap")
    tag = htlog.maps()[0].tag
    with pytest.warns(htlog.LogWarning, match="typo: no such map"):
        assert [each.tag for each in htlog.maps([tag, "typo"])] == [tag]


def test_the_doctor_judges_this_programs_htmap_dir(monkeypatch):
    use_htmap(monkeypatch, "/tmp/scratch")
    checkup = htlog.doctor(mountinfo=FIXTURES / "login-node.mountinfo", schedd_host="ap.example.org")
    assert (str(checkup.path), checkup.findings[0].severity) == ("/tmp/scratch", "error")
    assert 'htmap.settings["HTMAP_DIR"]' in repr(checkup)


def test_rerun_saves_only_when_asked_and_never_over_the_users_file(tmp_path):
    submit = tmp_path / "job.sub"
    submit.write_text("executable = run.sh\narguments = $(name)\nlog = job.log\nqueue name in (s020)\n")
    (tmp_path / "job.log").write_text(SUBMITTED + ENDED.format(1))
    run = htlog.read(items="s020", last=True)
    assert [job.task for job in run.jobs] == ["s020"]
    assert "4GB" in run.rerun(set={"request_memory": "4GB"}).submit
    assert run.rerun(errors="no such error").jobs == []
    assert not (tmp_path / "rerun.sub").exists()
    assert run.rerun("rerun.sub").submit == (tmp_path / "rerun.sub").read_text()
    with pytest.raises(htlog.Error, match="not replaced"):
        run.rerun(submit)
    with pytest.raises(ValueError, match="cluster"):
        run.usage(by="colour")
