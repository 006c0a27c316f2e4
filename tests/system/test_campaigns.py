"""Images that count, and that hold a list of jobs."""

import csv
import os
import re
import zlib
from pathlib import Path

import pytest

from board import (LOG, SOCKET, binary_frames, board, boot_until_off, small_program, wait_until,
                   with_pmu)
from harness import baretrace, folded, info

MSG_JOB_LABEL, MSG_TALLY = 21, 68
JOBS = """# The rounds of the jobs that count are as 1 to 3 to 5.
--stat -e instructions:u,page-faults -r 3 --cpu-freq 1200 -- {paths} 100

--stat -e 'instructions:u' --cpus 2 --cpu-freq 2000 -- {paths} 300
-e instructions:u -c 10007
--stat -e instructions:u,power/energy-pkg/ --cpu-freq 3000 -- {paths} 500
-F 0 --env 'WORDS=two words' -- {fates} 7
--stat -e '{{cycles,branches}},{{r1c0,r2c0,r3c0,r4c0,r5c0,r6c0,r7c0,r8c0,r9c0}}'
"""


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """What a board with no return path wrote as it ran JOBS."""
    folder = tmp_path_factory.mktemp("campaign")
    paths, fates = small_program("three_paths.c"), small_program("fates.c")
    (folder / "jobs").write_text(JOBS.format(paths=paths, fates=fates))
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--encoding", "binary",
              "--jobs", "jobs", "--", paths, 200, cwd=folder)
    boot_until_off(*LOG, "-kernel", "lab.efi", "-smp", 3, *with_pmu("intel:skylake"), cwd=folder)
    assert not (folder / "violations").exists() or not (folder / "violations").read_text()
    return (folder / "console.log").read_bytes()


def pull(log):
    """The messages, and the table's rows by job."""
    said = baretrace("pull", "--table", "counts.csv", "-", input=log).stderr
    with open("counts.csv") as table:
        return said, {int(row["job"]): row for row in csv.DictReader(table)}


def places(log, kind):
    return [match.start() for match in re.finditer(b"\xb7\x54\x01" + bytes([kind]), log)]


def start_of_run(log, index):
    """A run sends its label first, with the sequence number 0, and repeats it later."""
    return [place for place in places(log, MSG_JOB_LABEL)
            if log[place + 8:place + 12] == bytes(4)][index]


def rewritten(log, change):
    """Each frame goes through `change`, which keeps its size, and is sealed again."""
    out = bytearray()
    for match in re.finditer(rb"\xb7\x54\x01.{9}(..)", log, re.DOTALL):
        end = match.start() + 16 + int.from_bytes(match[1], "little")
        frame = log[match.start():end]
        if zlib.crc32(frame).to_bytes(4, "little") == log[end:end + 4]:
            frame = bytearray(change(frame))
            frame[14:16] = zlib.crc32(frame[:14]).to_bytes(4, "little")[:2]
            out += frame + zlib.crc32(frame).to_bytes(4, "little")
    return bytes(out)


def from_next_boot(frame):
    return frame[:7] + bytes([frame[7] ^ 0x55]) + frame[8:]


def test_each_job_gives_a_trace_or_a_row_by_its_own_options(log):
    said, rows = pull(log)
    assert sorted(os.listdir()) == ["baretrace.data.job3", "baretrace.data.job5", "counts.csv"]
    assert [(job, row["runs"], row["status"]) for job, row in rows.items()] == [
        (1, "3", "0"), (2, "1", "0"), (4, "1", "0"), (6, "0", "125")]
    assert int(rows[1]["page-faults"]) > 0 and rows[2]["page-faults"] == ""
    assert "job 5 of 6: -F 0 --env 'WORDS=two words'" in said and "arrive" not in said
    assert info("baretrace.data.job5")["exit_status"] == 7
    assert any("sixty" in stack for stack in folded("baretrace.data.job3"))


def test_each_job_runs_at_its_own_frequency(log):
    _, rows = pull(log)
    assert [int(rows[job]["MHz (modelled)"]) for job in (1, 2, 4)] == pytest.approx(
        [1200, 2000, 3000], rel=0.15)
    assert float(rows[4]["power/energy-pkg/ Joules (modelled)"]) > 0


def test_counts_are_those_of_stat_and_agree_with_the_samples(log):
    _, rows = pull(log)
    counts = [int(rows[job]["instructions:u"]) for job in (1, 2, 4)]
    attended = baretrace("stat", "--machine", "intel", "-e", "instructions:u", "-x", ",", "--",
                         small_program("three_paths.c"), 100, env={"PATH": os.environ["PATH"]})
    [expected] = re.findall(r"^(\d+),", attended.stderr, re.MULTILINE)
    assert counts[0] == pytest.approx(int(expected), rel=0.01)
    assert counts == pytest.approx([counts[0], 3 * counts[0], 5 * counts[0]], rel=0.02)
    assert info("baretrace.data.job3")["samples"] == pytest.approx(2 * counts[0] / 10007, rel=0.05)


def test_jobs_that_a_log_lacks_are_named(log):
    said, rows = pull(log[start_of_run(log, 4):start_of_run(log, 6)])
    assert "jobs 1 to 2 have not arrived" in said and "jobs 5 to 6 have not arrived" in said
    assert list(rows) == [4]


def test_run_that_lost_one_cpus_tally_is_left_out(log):
    spoiled = bytearray(log)
    for place in places(log, MSG_TALLY):
        if start_of_run(log, 3) < place < start_of_run(log, 4) and log[place + 17] == 1:
            spoiled[place + 18] ^= 1
    assert len([*binary_frames(bytes(spoiled))]) < len([*binary_frames(log)])
    said, rows = pull(bytes(spoiled))
    assert "did not all arrive" in said
    assert (rows[2]["runs"], rows[2]["instructions:u"], rows[4]["runs"]) == ("0", "", "1")


def test_second_boot_overwrites_no_trace(log):
    Path("twice.log").write_bytes(log[:start_of_run(log, 5)] + rewritten(log, from_next_boot))
    baretrace("pull", "twice.log")
    assert info("baretrace.data.job3")["samples"] == info("baretrace.data.job3.2")["samples"]


def test_name_of_a_job_stays_text(log):
    said, rows = pull(rewritten(log, lambda frame: frame.replace(b"--stat", b'\x1b[2J",')))
    assert "\x1b" not in said and rows[1]["options"].startswith('\\x1b[2J", -e')


@pytest.mark.full
@pytest.mark.parametrize("transport", ["serial", "shm"])
def test_live_pull_stays_to_the_end_of_the_list(transport):
    baretrace("image", "-o", "lab.efi", "--transport", transport, "--job", "--stat -r 2",
              "--job", "-F 499", "--job", "--stat --topdown",
              "--", small_program("three_paths.c"), 3000)
    window = ("-object", "memory-backend-file,id=w,mem-path=line,size=4M,share=on",
              "-device", "ivshmem-plain,memdev=w")
    with board(*(SOCKET if transport == "serial" else window), "-kernel", "lab.efi",
               *with_pmu("intel:skylake")):
        wait_until(lambda: Path("line").is_socket() or
                   (Path("line").exists() and Path("line").stat().st_size))
        said = baretrace("pull", "line").stderr
    assert info("baretrace.data.job2")["complete"] and "arrive" not in said
    assert "(2 runs)" in said and "insn per cycle" in said and "retiring" in said.lower()


@pytest.mark.full
def test_stick_keeps_each_job_of_each_boot():
    baretrace("image", "-o", "stick.img", "--to-stick=8M", "--after", "poweroff",
              "--job", "--stat -r 2 --cpu-freq 1200", "--job", "-F 499 --cpus 3", "--job", "--pt",
              "--job", "--stat --cpu-freq 3000", "--", small_program("three_paths.c"), 100)
    for _ in range(2):
        boot_until_off("-serial", "none", "-smp", 4, *with_pmu("intel:skylake"),
                       "-drive", "format=raw,file=stick.img,if=none,id=stick",
                       "-device", "qemu-xhci", "-device", "usb-storage,drive=stick")
    assert "arrive" not in baretrace("pull", "--table", "counts.csv", "stick.img").stderr
    with open("counts.csv") as table:
        rows = list(csv.DictReader(table))
    assert [(row["job"], row["runs"]) for row in rows] == 2 * [("1", "2"), ("4", "1")]
    assert [int(row["MHz (modelled)"]) for row in rows] == pytest.approx(2 * [1200, 3000], rel=0.15)
    for name in "job2", "job3", "job2.2", "job3.2":
        assert info(f"baretrace.data.{name}")["complete"]


def test_same_list_gives_the_same_bytes():
    for name in "one.efi", "two.efi":
        baretrace("image", "-o", name, "--job", "--stat", "--job", "-F 99",
                  "--", small_program("fates.c"))
    assert Path("one.efi").read_bytes() == Path("two.efi").read_bytes()


@pytest.mark.parametrize("words, complaint", [
    (["--stat"], "without a program"),
    (["-r", "2", "--", "true"], "add --stat"),
    (["--stat", "-F", "99", "--", "true"], "takes no samples"),
    (["--stat", "-e", "cycles:p", "--", "true"], "only sample"),
    (["--job", "-F 99"], "has no program"),
    (["--job", " ", "--", "true"], "is empty"),
    (["--job", "--baud 9600 -- true"], "about the whole image"),
    (["--job", "-- true > out"], "no shell"),
    (["--job", "-- true $(touch made)"], "no shell"),
    (["--job", "--frq 9 -- true"], "because of job 1: --frq 9"),
    (["--jobs", "absent"], "No such file"),
    (["--jobs", "/dev/null"], "lists no job"),
])
def test_bad_job_writes_no_image(words, complaint):
    assert complaint in baretrace("image", "-o", "lab.efi", *words, status=125).stderr
    assert not os.listdir()
