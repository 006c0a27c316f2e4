"""The timed sampler: its sources, its books, its switches and what it sees of ring 0."""

import signal
import time
from collections import Counter

import pytest

from counter import record_counted
from harness import baretrace, folded, info, record, workload
from monitor import recording

PLAIN = ("--machine", "tcg")  # a counter would take the timed samples


def play(scene, *flags, **options):
    return record(workload("scenes.c", "-pthread"), scene, flags=flags, **options)


def samples_under(name):
    return sum(count for stack, count in folded().items() if name in stack)


def is_kernel(frame):
    return frame.endswith("_[k]")


@pytest.mark.parametrize("timer, source", [
    ("auto", "HPET NMI"),
    ("pit", "PIT NMI"),
    ("ipi", "NMI from the service CPU"),
    ("maskable", "maskable timer"),
])
def test_each_source_samples_and_is_named(timer, source):
    play("read_zeros", *PLAIN, "--timer", timer)
    assert [event["source"] for event in info()["events"]] == [source]
    assert samples_under("read_zeros") > 0
    sees_ring_0 = any(is_kernel(stack[-1]) for stack in folded())
    assert sees_ring_0 == (timer != "maskable")


def test_a_sample_in_ring_0_has_kernel_frames_on_top_of_the_user_stack():
    play("read_zeros")
    stack = folded().most_common(1)[0][0]
    user = [frame for frame in stack if not is_kernel(frame)]
    assert user[0] == "_start"
    assert user[user.index("main"):][:3] == ["main", "read_zeros", "read"]
    assert stack[len(user)] == "syscall_entry_[k]" and "sys_read_[k]" in stack


def test_with_U_it_is_charged_to_the_user_stack_alone():
    play("read_zeros", "-U")
    assert not any(is_kernel(frame) for stack in folded() for frame in stack)
    assert ";main;read_zeros;read" in ";".join(folded().most_common(1)[0][0])


def test_call_graph_none_keeps_the_leaf_alone():
    play("compute", "--call-graph", "none")
    assert info()["stack_ends"]["not_walked"] == info()["samples"] > 0
    assert folded().most_common(1)[0][0] == ("work",)


def record_deep_stacks(*flags):
    """One fills the smallest ring. A counter's samples do not wait for the service CPU."""
    play("work_deep_down", "--machine", "intel", "-e", "instructions:u", "-c", 5000,
         "--buffer", "4K", *flags)
    figures = info()
    assert figures["complete"] and figures["samples"] == folded().total() > 0
    assert figures["samples_taken"] == figures["samples"] + figures["samples_lost"]
    return figures


def test_what_a_tiny_buffer_drops_is_counted():
    assert record_deep_stacks("--max-stack", "1024")["samples_lost_in_ring"] > 0


def test_lossless_drops_nothing_from_the_same_buffer():
    assert record_deep_stacks("--max-stack", "1024", "--lossless")["samples_lost"] == 0


def test_samples_of_threads_that_exit_are_all_delivered_from_all_cpus():
    play("four_threads", "--cpus", "2")
    figures = info()
    assert figures["samples_taken"] == figures["samples"]
    rows = baretrace("script", "-F", "comm,cpu").stdout.decode().split("\n")
    names, cpus = map(Counter, zip(*(row.split() for row in rows if row.strip())))
    assert {"first", "second", "third", "fourth"} <= set(names)
    assert set(cpus) == {"[000]", "[001]"}


def test_the_program_switches_sampling_on_and_off():
    play("switch_capture", "--start-disabled")
    assert samples_under("compute") > 0
    assert samples_under("before") == samples_under("after") == 0


def test_delay_skips_the_start():
    play("start_late", "--delay", "3500")
    assert samples_under("compute") > 0
    assert samples_under("_dl_start") == samples_under("before") == 0


@pytest.mark.full
def test_a_delay_that_is_shorter_than_the_set_up_is_not_lost():
    play("compute", "--cpus", "16", "--delay", "1")
    assert samples_under("compute") > 0


def sniffed():
    return {(sniff["state"], *(name for name in sniff["stack"] if name.endswith("_forever")))
            for sniff in info()["sniffs"]}


def test_sigusr1_shows_every_cpu_and_thread_and_the_run_goes_on():
    with recording(workload("scenes.c", "-pthread"), "spin_forever",
                   flags=("--cpus", "2", "-F", "0")) as process:
        time.sleep(0.5)
        process.send_signal(signal.SIGUSR1)
        while "sleep_forever" not in (line := process.stderr.readline()):
            assert line
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        process.wait()
    assert sniffed() == {("running", "spin_forever"), ("blocked", "sleep_forever"), ("idle",)}


def test_a_timeout_shows_a_cpu_that_is_in_ring_0_with_interrupts_off():
    summary = play("stay_in_kernel", "-F", "0", "--timeout", "3", status=124).stderr
    assert "sys_getrandom" in summary and "stay_in_kernel" in summary


def test_runs_repeat_unless_the_seed_differs():
    first, again, other = (play("print_random", "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again
    assert other.split()[0] != first.split()[0] and other.split()[1:] == first.split()[1:]


def test_reading_the_time_does_not_enter_the_kernel():
    counts = record_counted(workload("scenes.c", "-pthread"), "read_clock",
                            flags=("-F", "0", *PLAIN))
    assert counts["ring0"] == 0 and counts["ring3"] > 1000


def test_the_wall_clock_is_the_hosts():
    before = time.time()
    seconds = int(play("read_clock").stdout)
    assert before - 1 <= seconds <= time.time()
