"""What the program can read, what comes back, and its standard streams."""

import hashlib
import os
import random
import shutil
from pathlib import Path

import pytest

from harness import BARETRACE, baretrace, info, record, require, run, slow, workload


@pytest.fixture
def outside(tmp_path, monkeypatch):
    """A folder beside the working directory."""
    for name in "work", "outside":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "outside"


def use_paths(*orders, arguments=(), **options):
    script = "\n".join(orders).encode()
    result = record(workload("use_paths.c"), *arguments, input=script, **options)
    return result.stdout.decode().splitlines(), result.stderr


def returned(path, trace="baretrace.data"):
    return Path(f"{trace}.files{Path(path).absolute()}")


def test_machine_that_we_start_reads_what_we_may_but_no_special_file(outside):
    (outside / "notes").write_text("mine")
    os.mkfifo(outside / "pipe")
    Path("door").symlink_to(outside / "notes")
    results, _ = use_paths(f"read {outside}/notes", "read door", f"read {outside}/pipe",
                           f"read /proc/{os.getpid()}/comm", "read /sys/kernel/uevent_seqnum")
    assert results == ["mine", "mine", "EACCES", "ENOENT", "ENOENT"]


def test_isolate_fetches_only_files_within_the_policy(outside):
    Path("deep/er").mkdir(parents=True)
    Path("deep/er/notes").write_text("mine")
    (outside / "secret").write_text("secret")
    Path("door").symlink_to(outside / "secret")
    results, messages = use_paths(
        "read deep/er/notes", "list deep", "list /usr/share/common-licenses", "read nothing",
        f"read {outside}/secret", "read ../outside/secret", "read door", f"list {outside}",
        flags=["--isolate"])
    licences = len(os.listdir("/usr/share/common-licenses"))
    assert results == ["mine", "1 entries", f"{licences} entries", "ENOENT"] + ["EACCES"] * 4
    assert f"{outside}/secret" in messages


def test_system_file_that_not_everybody_may_read_is_refused():
    private = Path("/etc/shadow")
    if not private.exists() or private.stat().st_mode & 0o004:
        pytest.skip("there is no private /etc/shadow")
    results, _ = use_paths(f"list {private.parent}", f"read {private}", flags=["--isolate"])
    assert results[1] == "EACCES"


def test_arguments_and_file_option_open_their_folders(outside):
    for name in "named", "joined", "given", "other":
        (outside / name).mkdir()
        (outside / name / "text").write_text(name)
    Path("link").symlink_to(outside / "named")
    results, _ = use_paths(
        "read link/text", *(f"read {outside}/{name}/text" for name in ("joined", "given", "other")),
        arguments=["link", f"--from={outside}/joined"],
        flags=["--isolate", "--file", outside / "given"])
    assert results == ["named", "joined", "given", "EACCES"]


def test_many_small_files_arrive_whole_and_only_those_that_were_read_are_listed():
    Path("small").mkdir()
    for number in range(700):
        Path(f"small/{number}").write_text(f"text {number}" * (number % 3))
    wanted = random.Random(4).sample(range(700), 500)
    results, _ = use_paths(*(f"read small/{number}" for number in wanted), "list small",
                           flags=["-F", "0"])
    assert results == [f"text {number}" * (number % 3) for number in wanted] + ["700 entries"]
    fetched = [Path(path).name for path in info()["files_fetched"] if "/small/" in path]
    assert sorted(map(int, fetched)) == sorted(wanted)


def test_image_warns_that_a_folder_argument_is_not_packed():
    os.mkdir("data")
    assert "add --file" in baretrace("image", "-o", "a.efi", "ls", "data").stderr
    assert "warning" not in baretrace("image", "-o", "a.efi", "--file", "data", "ls", "data").stderr


def test_large_argument_arrives_whole():
    content = random.Random(1).randbytes(9 << 20)
    Path("large").write_bytes(content)
    output = record("md5sum", "large", flags=["-F", "0"]).stdout
    assert output.split()[0].decode() == hashlib.md5(content).hexdigest()
    assert Path("baretrace.data").stat().st_size < 1 << 20


def test_written_files_come_back_and_no_host_file_changes(outside):
    Path("existing").write_text("original")
    results, messages = use_paths("write existing", "mkdir new", "write new/a b", "link new/link",
                                  f"write {outside}/result")
    assert results == ["done"] * 5
    for path in "existing", "new/a b", outside / "result":
        assert returned(path).read_text() == "written"
    assert os.readlink(returned("new/link")) == "target"
    assert Path("existing").read_text() == "original"
    assert not Path("new").exists() and not any(outside.iterdir())
    assert "baretrace.data.files" in messages


def test_earlier_trace_and_files_become_old_and_can_be_read_by_the_next_run():
    use_paths("write first")
    first_trace = Path("baretrace.data").read_bytes()
    assert use_paths(f"read {returned('first')}", "write second")[0] == ["written", "done"]
    assert Path("baretrace.data.old").read_bytes() == first_trace
    assert returned("first", "baretrace.data.old").exists()
    assert returned("second").exists() and not returned("first").exists()


@pytest.mark.parametrize("transport", ["shm", slow("serial")])
def test_stdin_and_stdout_pass_byte_for_byte(transport):
    data = random.Random(2).randbytes(20_000)
    assert record("cat", flags=["--transport", transport], input=data).stdout == data


def test_long_stdin_arrives_whole_from_a_file_and_from_a_pipe():
    data = random.Random(3).randbytes((5 << 20) + 1)
    Path("data").write_bytes(data)
    on_linux = run("md5sum", input=data).stdout
    assert record("md5sum", flags=["-F", "0"], input=data).stdout == on_linux
    with open("data", "rb") as file:
        assert record("md5sum", flags=["-F", "0"], stdin=file).stdout == on_linux


def test_stdin_is_left_alone_unless_the_program_reads_it():
    script = f"'{BARETRACE}' record true && cat"
    assert run("sh", "-c", script, input=b"for the next command").stdout == b"for the next command"


def test_process_substitution_is_explained():
    result = run("bash", "-c", f"'{BARETRACE}' record cat <(echo text)", status=1)
    assert "use stdin or a file" in result.stderr


def test_stderr_and_exit_status_pass_through():
    on_linux = run("ls", "nothing", status=2)
    assert on_linux.stderr in record("ls", "nothing", status=2).stderr


def test_environment_reaches_the_program_and_not_the_trace():
    result = record("printenv", "TOKEN", "EXTRA", flags=["--env", "EXTRA=a=b"],
                    env=os.environ | {"TOKEN": "s3cr3t-value"})
    assert result.stdout == b"s3cr3t-value\na=b\n"
    assert b"s3cr3t-value" not in Path("baretrace.data").read_bytes()


def test_long_command_line_arrives_whole():
    words = [f"word{number}" for number in range(20_000)] + ["", "a\nb"]
    assert record(require("echo"), *words).stdout == " ".join(words).encode() + b"\n"


def test_reader_that_leaves_gives_the_program_sigpipe():
    script = f"'{BARETRACE}' record yes | head -n 1; exit ${{PIPESTATUS[0]}}"
    assert run("bash", "-c", script, status=128 + 13).stdout == b"y\n"


def build_library(folder, name, value):
    folder.mkdir(parents=True, exist_ok=True)
    Path("library.c").write_text(f"int value(void) {{ return {value}; }}")
    run("gcc", "-shared", "-fPIC", "library.c", f"-Wl,-soname,{name}", "-o", folder / name)


def build_user(path, library, *flags, compiler="gcc"):
    Path("main.c").write_text("int value(void); int main(void) { return value(); }")
    run(require(compiler), "main.c", library, *flags, "-o", path)


@pytest.mark.parametrize("compiler, tags", [("gcc", "--enable-new-dtags"),
                                            ("gcc", "--disable-new-dtags"),
                                            ("musl-gcc", "--disable-new-dtags")])
def test_libraries_are_packed_in_the_loaders_order(outside, compiler, tags):
    """Nothing in `outside` can be fetched, so the run works only if the right file was packed."""
    build_library(outside / "beside", "libvalue.so.1", 11)
    build_library(outside / "listed", "libvalue.so.1", 22)
    build_user(outside / "app", outside / "beside/libvalue.so.1",
               f"-Wl,{tags},-rpath,$ORIGIN/beside", compiler=compiler)
    Path("app").symlink_to(outside / "app")
    environment = os.environ | {"LD_LIBRARY_PATH": f"/nowhere:{outside}/listed"}
    on_linux = run("./app", status=None, env=environment).returncode
    assert on_linux in (11, 22)
    record("./app", flags=["--isolate"], status=on_linux, env=environment)


def test_file_option_supplies_a_missing_library(outside):
    build_library(outside, "libvalue.so.1", 33)
    build_user("app", outside / "libvalue.so.1")
    record("./app", status=127)
    record("./app", flags=["--file", outside / "libvalue.so.1"], status=33)


def test_odd_characters_in_paths_are_kept(tmp_path, monkeypatch):
    folder = tmp_path / "a, b\n'é'"
    folder.mkdir()
    monkeypatch.chdir(folder)
    shutil.copy(require("cp"), "c,p")
    Path("in put").write_text("text")
    record("./c,p", "in put", "out,put", flags=["-o", "t, race"])
    assert returned("out,put", "t, race").read_text() == "text"


def test_repeats_with_no_trace_set_earlier_files_aside_once():
    baretrace("stat", "-e", "task-clock", "--", "touch", "first")
    messages = baretrace("stat", "-e", "task-clock", "-r", 3, "--", "touch", "second").stderr

    assert messages.count("the program wrote") == 1
    assert [path.name for path in Path("baretrace.data.old.files").rglob("first")] == ["first"]
    assert [path.name for path in Path("baretrace.data.files").rglob("second")] == ["second"]


def test_a_file_that_is_emptied_while_it_is_being_fetched_stays_empty():
    program = workload("truncate_while_opening.c", "-pthread")
    Path("large").write_bytes(b"x" * (256 << 10))
    assert record(program, flags=("--transport", "serial")).stdout == run(program).stdout == b"0\n"
