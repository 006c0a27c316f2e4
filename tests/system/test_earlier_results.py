"""A command that fails or is refused leaves what earlier ones made where it was."""

import os
from pathlib import Path

import pytest

from harness import baretrace, info, record, run, workload
from synthetic import EXIT, Synthetic

REFUSED = ("--machine", "tcg", "-e", "cycles")
CAUSE_REFUSED = 4


def all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def write_two_earlier_runs():
    for name in "baretrace.data", "baretrace.data.old":
        Synthetic(command=name.encode()).finish().write(name)
        Path(f"{name}.files").mkdir()
        Path(f"{name}.files/result").write_text(name)
    return all_files()


@pytest.mark.parametrize("flags", [REFUSED, ("--qemu-arg=-no-such-option",)])
def test_runs_that_never_start_displace_nothing(flags):
    earlier = write_two_earlier_runs()
    for _ in range(2):
        record("true", flags=flags, status=125)
    assert all_files() == earlier


def test_run_that_is_refused_halfway_displaces_nothing():
    Path("large").touch()
    os.truncate("large", 60 << 20)
    earlier = write_two_earlier_runs()
    messages = record(workload("use_paths.c"), flags=["--memory", "128M", "--buffer", "64M"],
                      input=b"write new\nread large", status=125).stderr
    assert "raise --memory" in messages and "still holds the earlier run" in messages
    assert all_files() == earlier


def test_refusal_is_kept_where_it_displaces_nothing():
    record("true", flags=REFUSED, status=125)
    assert info()["exit_cause"] == "refused"


def test_good_run_keeps_one_earlier_trace():
    earlier = write_two_earlier_runs()
    Synthetic().finish().pull()
    assert sorted(os.listdir()) == ["baretrace.data", "baretrace.data.old",
                                    "baretrace.data.old.files"]
    assert Path("baretrace.data.old").read_bytes() == earlier[Path("baretrace.data")]


def test_pulls_of_refused_runs_keep_the_last_good_trace():
    earlier = write_two_earlier_runs()
    refused = Synthetic()
    refused.add(EXIT, 0, CAUSE_REFUSED, 0, 0, 0, 0, b"", "no counters")
    for _ in range(3):
        assert "no counters" in baretrace("pull", "-", input=b"".join(refused.frames())).stderr
    assert Path("baretrace.data.old").read_bytes() == earlier[Path("baretrace.data")]


def test_stat_leaves_the_files_of_a_trace_alone():
    earlier = write_two_earlier_runs()
    messages = baretrace("stat", "-e", "task-clock", "--", "touch", "new").stderr
    assert earlier.items() < all_files().items()
    assert f"baretrace.files{Path('new').absolute()}" in messages


def test_refused_stat_keeps_the_earlier_counts():
    Path("counts").write_text("earlier")
    baretrace("stat", "-o", "counts", *REFUSED, "--", "true", status=125)
    assert all_files() == {Path("counts"): b"earlier"}


def test_stat_finds_out_before_the_run_that_it_cannot_write():
    result = baretrace("stat", "-o", "no/counts", "-e", "task-clock", "--", "echo", "ran",
                       status=125)
    assert result.stdout == b"" and "cannot write no/counts" in result.stderr


@pytest.mark.parametrize("path", ["earlier.svg", "link.svg"])
def test_failed_export_keeps_the_earlier_one(path):
    Synthetic().finish().write()
    Path("earlier.svg").write_text("earlier")
    Path("link.svg").symlink_to("earlier.svg")
    baretrace("export", "-o", path, "--event", "none-such", status=125)
    assert Path("earlier.svg").read_text() == "earlier"
    baretrace("export", "-o", path)
    assert b"<svg" in run("cat", "earlier.svg").stdout and Path("link.svg").is_symlink()
