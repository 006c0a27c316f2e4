"""--write-back: the folder ends up as Linux would leave it, unless the host has changed it too."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from board import started
from harness import BARETRACE, TIME_LIMIT, baretrace, record, run

EDITS = """
umask 022; cd "$1"
echo more >>kept/log; echo new >new; rm gone; mv old renamed; chmod 750 tool; ln -s kept link
rm -r tree; rm -r again; mkdir again; echo fresh >again/a; mv folder moved
rm becomes_folder; mkdir -p becomes_folder/empty; rm -r becomes_file; : >becomes_file
touch -d @1000000000 dated
"""


def populate(top):
    for name in ("kept/log kept/same gone old tool tree/deep/er again/a again/b folder/inner "
                 "becomes_folder becomes_file/inner dated").split():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(name)
    return top


def state_of(top):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_text()

    return {str(path.relative_to(top)): (path.lstat().st_mode, content(path))
            for path in top.rglob("*")}


def returned(path):
    return Path(f"baretrace.data.files{Path(path).absolute()}")


def test_folder_ends_as_on_linux():
    on_linux, ours = populate(Path("linux")), populate(Path("ours"))
    run("sh", "-ec", EDITS, "sh", on_linux)
    with open(ours / "kept/log") as reader:
        record("sh", "-ec", EDITS, "sh", ours, flags=("-F", 0, "--write-back", ours))
        assert reader.read() == "kept/log"
    assert state_of(ours) == state_of(on_linux)
    assert (ours / "dated").stat().st_mtime == 1000000000
    assert not Path("baretrace.data.files").exists()


def test_folder_on_another_file_system():
    if os.stat("/dev/shm").st_dev == os.stat(".").st_dev:
        pytest.skip("this folder is under /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        record("sh", "-c", f"echo text >{folder}/new", flags=("--isolate", "--write-back", folder))
        assert {path.name: path.read_text() for path in Path(folder).iterdir()} == {"new": "text\n"}


def test_nothing_outside_the_folder_changes():
    populate(Path("outside"))
    before = state_of(Path("outside"))
    os.mkdir("out")
    os.symlink("../outside", "out/door")
    record("sh", "-c", "echo a >out/door/tool; rm out/door/gone; echo b >outer; echo c >out/in",
           flags=("--write-back", "out"))
    assert state_of(Path("outside")) == before and not Path("outer").exists()
    assert returned("outside/tool").read_text() == "a\n"
    assert Path("out/in").read_text() == "c\n"


def test_what_changed_on_the_host_meanwhile_is_kept():
    top = populate(Path("out"))
    os.mkdir("elsewhere")
    edits = ("cd out; for f in tool old new dated folder/inner; do echo job >$f; done; "
             "rm -r gone tree; echo ready; read line")
    with started(BARETRACE, "record", "--write-back", top, "sh", "-c", edits, text=True,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        for name in "tool", "new", "gone", "tree/added":
            (top / name).write_text("host")
        (top / "old").unlink()
        shutil.rmtree(top / "folder")
        (top / "folder").symlink_to("../elsewhere")
        messages = process.communicate("\n", TIME_LIMIT)[1]
    assert process.returncode == 125
    for name in "tool", "new", "gone", "tree/added":
        assert (top / name).read_text() == "host" and f"out/{name} is " in messages
    for name in "tool", "new", "old", "folder/inner":
        assert returned(top / name).read_text() == "job\n"
    assert not (top / "old").exists() and not os.listdir("elsewhere")
    assert (top / "dated").read_text() == "job\n" and not (top / "tree/deep").exists()
    assert not list(top.glob(".*"))


def test_repeats_all_start_from_the_same_files():
    Path("log").write_text("start\n")
    result = baretrace("stat", "-e", "task-clock", "-r", 2, "--write-back", ".", "--",
                       "sh", "-c", "echo run >>log; cat log")
    assert result.stdout == b"start\nrun\n" * 2
    assert Path("log").read_text() == "start\nrun\n"


@pytest.mark.parametrize("folder", ["missing", "/etc/passwd", "/proc"])
def test_what_is_no_folder_is_refused(folder):
    assert f"--write-back {folder}" in record("true", flags=("--write-back", folder),
                                              status=125).stderr
