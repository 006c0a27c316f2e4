"""--cpu-freq, --prefetchers and the energy events, against the virtual PMU's registers."""

import lzma
import re
from collections import defaultdict
from pathlib import Path

import pytest

from board import LOG, boot_until_off, small_program, waiting_board, with_pmu
from counting import INSTRUCTIONS, known_loop, stat_rows
from harness import ROOT, baretrace, info, record, slow, workload
from synthetic import NOTE, Synthetic

PERF_CTL, PREFETCH, HWP_REQUEST = 0x199, 0x1a4, 0x774
HWCR, PSTATE, CPPC_REQUEST, AMD_PREFETCH = 0xc0010015, 0xc0010062, 0xc00102b3, 0xc0000108
SETTINGS = {PERF_CTL, PREFETCH, HWP_REQUEST, HWCR, PSTATE, CPPC_REQUEST, AMD_PREFETCH}
STATISTIC = 2
NO_BOOST = 1 << 25 | 1 << 24
ENERGY = "power/energy-pkg/,power/energy-cores/,power/energy-ram/"
SLOW = ("--cpu-freq", 1200, "--prefetchers", "off")


@pytest.fixture
def model(monkeypatch):
    """Gives options to the virtual PMU, which logs its registers."""
    def configure(*options):
        monkeypatch.setenv("BARETRACE_VPMU", ",".join([f"log={Path.cwd()}/registers", *options]))
    configure()
    return configure


def settings_made_and_undone():
    """By CPU, the value that each register was given. Each write must have been read back."""
    accesses, made = defaultdict(list), defaultdict(dict)
    for line in Path("registers").read_text().splitlines():
        cpu, instruction, msr, value = line.split()
        if int(msr, 0) in SETTINGS:
            accesses[int(cpu[4:]), int(msr, 0)].append((instruction[0], int(value, 0)))
    for (cpu, msr), steps in accesses.items():
        found, wanted = steps[0][1], steps[1][1]
        assert steps == [("r", found), ("w", wanted), ("r", wanted),
                         ("r", wanted), ("w", found), ("r", found)]
        made[cpu][msr] = wanted
    return [made[cpu] for cpu in sorted(made)]


def mhz(value):
    """The kernel has to measure the TSC's rate, on a host that may be busy."""
    return pytest.approx(value, rel=0.1)


BIG, ATOM = {PERF_CTL: 12 << 8, PREFETCH: 0xf}, {PERF_CTL: 12 << 8, PREFETCH: 0xd}


@pytest.mark.parametrize("profile, flags, made, clock", [
    ("intel:alderlake", SLOW, [BIG, ATOM], 1200),
    *[slow(f"intel:{name}", SLOW, [BIG, BIG], 1200)
      for name in ("haswell", "broadwell", "skylake", "sapphirerapids")],
    *[slow(f"intel:{name}", SLOW, [BIG, ATOM], 1200)
      for name in ("raptorlake", "arrowlake", "lunarlake")],
    slow("intel", ("--cpu-freq", "max"), [{PERF_CTL: 35 << 8}] * 2, 3500),
    slow("intel", ("--prefetchers", "l2-stream,l1-stride"), [{PREFETCH: 0b0110}] * 2, 2500),
    ("amd:zen4", ("--cpu-freq", 2200, "--prefetchers", "l1-region"),
     [{HWCR: NO_BOOST, PSTATE: 2, AMD_PREFETCH: 0b101011}] * 2, 2200),
    slow("amd:zen3", ("--cpu-freq", "base"), [{HWCR: NO_BOOST, PSTATE: 0}] * 2, 3600),
    slow("amd:k10", ("--cpu-freq", 800), [{PSTATE: 2}] * 2, None),
])
def test_each_setting_is_made_read_back_and_undone(model, profile, flags, made, clock):
    summary = record(known_loop(), flags=("--machine", profile, *flags)).stderr

    assert settings_made_and_undone() == made
    assert info().get("effective_mhz") == (clock and mhz(clock))
    assert " GHz (modelled); its trace" in summary if clock else "is not confirmed" in summary


@pytest.mark.parametrize("profile, speed, made, clock", [
    ("intel:alderlake", 2000, [{HWP_REQUEST: 0x1a1a1a}, {HWP_REQUEST: 0x141414}], 2000),
    slow("intel:skylake", "max", [{HWP_REQUEST: 0x232323}] * 2, 3500),
    slow("amd:zen4", 1800, [{HWCR: NO_BOOST, CPPC_REQUEST: 0x484848}] * 2, 1800)])
def test_hwp_or_cppc_is_used_where_firmware_left_it_on(model, profile, speed, made, clock):
    """A P-core's step is 78.741 MHz, so it takes 26 for 2000."""
    model("hwp=on")
    record(known_loop(), flags=("--machine", profile, "--cpu-freq", speed))

    assert settings_made_and_undone() == made
    assert info()["effective_mhz"] == mhz(clock)


@pytest.mark.parametrize("command, flags, status", [
    (("sh", "-c", "kill -SEGV $$"), (), 139),
    slow(("sleep", 600), ("--timeout", 0.2), 124)])
def test_settings_are_undone_however_the_job_ends(model, command, flags, status):
    record(*command, flags=("--machine", "intel", *SLOW, *flags), status=status)

    assert settings_made_and_undone() == [BIG, BIG]


@pytest.mark.full
def test_image_restores_a_register_that_two_threads_share():
    baretrace("image", "-o", "job.efi", "--after", "poweroff", *SLOW, "--", known_loop())
    boot_until_off(*LOG, "-kernel", "job.efi", *with_pmu("intel:skylake", "log=registers"),
                   "-smp", "4,threads=2")
    baretrace("pull", "console.log")
    last = dict(re.findall(r"cpu=(\d) rdmsr 0x1a4 (\w+)", Path("registers").read_text()))

    assert (last["0"], last["2"]) == ("0", "0")
    assert b"--cpu-freq 1200 --prefetchers off" in baretrace("info").stdout


@pytest.mark.parametrize("machine, flags, reason", [
    ("amd", ("--cpu-freq", 3000), "offers 3600, 2800, 2200 MHz"),
    slow("intel", ("--cpu-freq", 1250, "--prefetchers", "off"), "offers 800 to 3500 MHz"),
    slow("intel", ("--prefetchers", "up-down"), "no switch for up-down"),
    slow("intel:yonah", ("--cpu-freq", "base"), "known on this processor (yonah"),
    slow("amd:k10", ("--prefetchers", "off"), "known on this processor (k10"),
    slow("tcg", ("--cpu-freq", "max"), "--cpu-freq cannot be used: no registers")])
def test_what_a_part_lacks_is_refused_with_nothing_written(model, machine, flags, reason):
    Path("registers").touch()

    assert reason in record("true", flags=("--machine", machine, *flags), status=125).stderr
    assert settings_made_and_undone() == []


@pytest.mark.parametrize("words, reason", [
    (("record", "--cpu-freq", "2.4"), "frequency in MHz"),
    (("record", "--prefetchers", "l2-steam"), "l2-stream"),
    (("record", "-e", "power/energy-pkg/"), "counted and not sampled"),
    (("stat", "-e", "power/cycles/"), "power has energy-pkg"),
    (("stat", "-e", "power/energy-pkg/u"), "no terms or modifiers"),
    (("stat", "-A", "-e", "energy-ram"), "cannot be divided")])
def test_bad_options_are_refused(words, reason):
    assert reason in baretrace(*words, "--", "true", status=125).stderr


@pytest.mark.full
@pytest.mark.parametrize("image, words, reason", [
    (None, ("-cpu", "max,vendor=GenuineIntel,family=6,model=94"), "does not state its clock"),
    ("format1", (), "too old for --cpu-freq and --prefetchers")])
def test_board_that_cannot_is_refused_by_name(image, words, reason):
    if image:
        Path(image).write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(*words, image=image) as line:
        job = ("--target", line.tty, "--", small_program("three_paths.c"), 1)
        assert reason in baretrace("record", *SLOW, *job, status=125).stderr
        energy = baretrace("stat", "-e", ENERGY, *job, status=125 if image else 0).stderr
    assert ("too old for energy events" if image else "no such meter") in energy


@pytest.mark.full
def test_kvm_is_refused_by_name():
    with waiting_board(*with_pmu("intel:skylake", "kvm=on", "log=registers")) as line:
        job = ("--target", line.tty, "--", small_program("three_paths.c"), 1)
        for flag, value, name in (("--cpu-freq", "max", "--cpu-freq"), ("-e", ENERGY, "events"),
                                  ("--prefetchers", "on", "--prefetchers")):
            refusal = baretrace("stat", flag, value, *job, status=125).stderr
            assert f"{name} cannot be used under KVM" in refusal
    assert settings_made_and_undone() == []


def test_throttling_and_a_missed_clock_are_warned_of(model):
    model("throttle=1000")
    summary = record(known_loop(), flags=("--machine", "intel", "--cpu-freq", "base")).stderr

    assert "warning: the processor was throttled by its temperature" in summary
    assert int(re.search(r"ran at (\d+) MHz, and not at the 2500", summary)[1]) == mhz(1000)


@pytest.mark.full
def test_throttling_from_before_the_run_is_not_the_runs(model):
    model("throttle=1500")

    assert "throttled" not in record(known_loop(), flags=("--machine", "intel", *SLOW)).stderr


def test_diff_warns_of_different_settings():
    def trace(path, **statistics):
        run = Synthetic()
        for key, value in statistics.items():
            run.add(NOTE, STATISTIC, value, key)
        run.finish().write(path)
        return path

    fixed = trace("fixed", cpu_freq_mode=3, cpu_freq_mhz=1200, prefetchers_on=9, prefetchers_off=18)
    fast, slower = trace("fast", effective_mhz=4000), trace("slower", effective_mhz=3000)

    def warnings(*traces):
        return baretrace("diff", *traces).stderr

    assert ("fixed had --cpu-freq 1200 --prefetchers l1-stream,l2-stream, and fast had the "
            "firmware's settings") in warnings(fixed, fast)
    assert "fast ran at 4.000 GHz, and slower at 3.000 GHz" in warnings(fast, slower)
    assert "differ" not in warnings(fixed, fixed)


def joules(instructions, clock):
    """Of the package, the cores and RAM, by the prices in docs/virtual-pmu.md."""
    return [instructions * picojoules / 1e12
            for picojoules in (16 * clock + 20000, 16 * clock, 10000)]


@pytest.mark.parametrize("profile, speed, unit, lacks", [
    ("intel:skylake", 2000, 14, None), ("amd:zen3", 2800, 16, 2),
    slow("intel:haswell", 800, 14, None), slow("intel:sapphirerapids", 2500, 14, 1),
    slow("intel:lunarlake", 3500, 14, 2), slow("amd:zen4", 3600, 16, 2)])
def test_energy_is_right_across_a_wrap(model, profile, speed, unit, lacks):
    model("energy-wraps=on")
    rows = stat_rows(known_loop(), flags=("--machine", profile, "--cpu-freq", speed, "-e", ENERGY))
    readings = re.findall(r"cpu=0 rdmsr (?:0x611|0xc001029b) (\w+)", Path("registers").read_text())

    assert int(readings[-1], 0) < int(readings[0], 0) and len(rows) == 3
    for place, (row, expected) in enumerate(zip(rows, joules(INSTRUCTIONS, speed))):
        if place == lacks:
            assert row[0] == "<not counted>"
        else:
            assert float(row[0]) == pytest.approx(expected, abs=2 ** -unit + 1e-6)
            assert (row[1], row[-2:]) == ("Joules", ["Watts", "modelled"])


@pytest.mark.full
@pytest.mark.parametrize("profile, clock, smp", [
    ("intel:skylake", 2500, "1"), ("intel:skylake", 2500, "4,sockets=2,cores=2"),
    ("amd:zen3", 4400, "4,sockets=1,cores=2,threads=2")])
def test_energy_is_counted_once_across_many_wraps(profile, clock, smp):
    """With this unit a meter wraps every 8 J."""
    program = workload("spin_forever.c", "-static", "-g0", compiler="musl-gcc")
    with waiting_board(*with_pmu(profile, "energy-unit=29"), "-smp", smp) as line:
        rows = stat_rows(program, status=124, flags=(
            "--target", line.tty, "--timeout", 5, "-e", f"instructions:u,{ENERGY}"))
    expected = joules(int(rows[0][0]), clock)[:2]

    assert expected[0] > 8
    assert [float(row[0]) for row in rows[1:3]] == pytest.approx(expected, rel=1e-4)
