"""The check that keeps includes pointing one way."""

from pathlib import Path

import pytest

from harness import ROOT, run


def check(name, included, status):
    Path(name).parent.mkdir(parents=True)
    Path(name).write_text(f'#include "{included}"\n')
    return run(ROOT / "scripts" / "check-includes", status=status).stderr


@pytest.mark.parametrize("name, included", [
    ("core/memory/pages.c", "core/link/outbox.h"),
    ("core/capture/pt/filters.c", "core/linux/fs/node.h"),
    ("core/sched/scheduler.c", "core/sched/../run/service.h"),
    ("host/trace/feed.c", "host/report/summary.h"),
    ("host/link/session.c", "host/machine/qemu/qemu.h"),
    ("host/cli/stat.c", "core/base/job.h"),
    ("host/vpmu/cpu.c", "lib/types.h"),
    ("drivers/pt.c", "core/base/cpu.h"),
])
def test_an_include_that_points_upwards_fails(name, included):
    assert f"may not include {included}" in check(name, included, 1)


@pytest.mark.parametrize("name", ["core/run.c", "host/misc/run.c"])
def test_a_file_outside_the_layers_fails(name):
    assert "in no layer" in check(name, "lib/types.h", 1)


def test_an_include_that_points_downwards_passes():
    assert not check("core/linux/fs/node.c", "core/space/content.h", 0)
