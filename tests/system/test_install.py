"""Help, the manual, completion, the demo, and baretrace installed away from its checkout."""

import os
import re
import shutil
import tempfile
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from harness import BUILD, ROOT, baretrace, folded, record, require, run
from synthetic import Synthetic

NOBODY = 65534


def make(*words, folder=ROOT):
    """Apart from any make that is running these tests."""
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return run("make", "-C", folder, *words, env=environment)


def subcommands():
    listing = baretrace("--help").stdout.decode().split("Subcommands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.split("\n")]


def test_each_subcommand_has_help_with_an_example():
    assert {"record", "top", "report"} <= set(subcommands())
    for name in subcommands():
        text = baretrace(name, "--help").stdout.decode()
        assert f"baretrace {name}" in text.split("\nExample")[1]
    assert re.fullmatch(rb"baretrace \d+\.\d+\.\d+\n", baretrace("--version").stdout)


def test_overview_fits_80_columns():
    assert max(map(len, baretrace("--help").stdout.splitlines())) <= 80


def test_manual_formats_cleanly_and_holds_every_option():
    page = run(require("man"), "--warnings", "-l", BUILD / "baretrace.1",
               env=os.environ | {"MANWIDTH": "200", "LC_ALL": "C"})
    assert page.stderr == ""
    for name in subcommands():
        for option in re.findall(rb"--[a-z-]+", baretrace(name, "--help").stdout):
            assert option in page.stdout


@pytest.mark.parametrize("words, offers", [
    ("rec", ["record"]),
    ("record --call", ["--call-graph"]),
    ("record --transport s", ["serial", "shm"]),
    ("record --machine = k", ["kvm"]),
    ("record -- sha256su", ["sha256sum"]),
    ("record -- gzip --c", []),
])
def test_bash_completes(words, offers):
    script = (f"source '{BUILD}/baretrace.bash'; COMP_WORDS=(baretrace {words}); "
              f"COMP_CWORD={len(words.split())}; _baretrace; echo ${{COMPREPLY[*]}}")
    assert sorted(set(run("bash", "-c", script).stdout.decode().split())) == offers


def test_demo_finds_the_hot_path_and_the_cure_removes_it(tmp_path):
    def share_of_lookups(trace):
        stacks = folded(trace)
        return sum(stacks[stack] for stack in stacks if "find_entry" in stack) / stacks.total()

    make("demo", f"DEMO_FOLDER={tmp_path}")
    assert "find_entry" in "".join(ElementTree.parse("demo.svg").getroot().itertext())
    record(BUILD / "examples/word_count", "fixed", flags=["-F", "4999"])
    assert share_of_lookups("demo.data") > 0.3 > share_of_lookups("baretrace.data")


@pytest.fixture
def public():
    """A folder that an ordinary user can reach, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


# In order, since the readers need what came before: each subcommand, and something it must print.
INSTALLED_USES = {
    "help": ("record", "--machine"),
    "record": ("--machine amd --ibs -F 5000 -- gzip -9k text", "samples of ibs_op"),
    "info": ("--json", '"emulated"'),
    "report": ("", "__libc_start_main"),
    "annotate": ("", r"%[er]\w\w"),
    "script": ("", "cpu-clock|cycles"),
    "mem": ("", "modelled"),
    "diff": ("baretrace.data baretrace.data", r"\+0.000%"),
    "export": ("--format folded -o -", r";[a-z_]+_\[k\]"),
    "stat": ("--machine intel -e instructions:u -- true", r"\d +instructions:u"),
    "top": ("--machine tcg -- true", "Self +Total"),
    "list": ("--machine intel", "instructions"),
    "image": ("-o lab.img -- true", "runs its job at boot"),
    "pull": ("-o pulled.data console.log", "its trace is pulled.data"),
    "self-test": ("--machine tcg", "A program +works"),
}


def as_ordinary_user(public):
    """Options for run()."""
    home = public / "home"
    home.mkdir()
    options = dict(cwd=home, env={"PATH": "/usr/bin:/bin", "HOME": str(home)})
    if os.geteuid() == 0:
        os.chown(home, NOBODY, NOBODY)
        options |= dict(user=NOBODY, group=NOBODY, extra_groups=[])
    return options


def use_every_subcommand(command, options):
    shutil.copy("/usr/share/common-licenses/GPL-3", options["cwd"] / "text")
    (options["cwd"] / "console.log").write_bytes(b"".join(Synthetic().finish().frames()))
    for name, (words, expected) in INSTALLED_USES.items():
        result = run(command, name, *words.split(), **options)
        assert re.search(expected, result.stdout.decode() + result.stderr), name


def build_and_run_every_example(command, folder, options):
    sources = sorted(folder.iterdir())
    assert [path.name for path in sources] == sorted(
        path.name for path in (ROOT / "examples").iterdir() if path.name != "rules.mk")
    for source in sorted(folder.glob("*.c")):
        run("cc", "-O2", "-g", "-pthread", "-Werror", source, "-o", source.stem, **options)
        words = f"./{source.stem}", "fixed"
        result = run(command, "record", "--machine", "tcg", "--", *words, **options)
        assert result.stdout == run(*words, **options).stdout


def check_installation(prefix, public):
    options = as_ordinary_user(public)
    use_every_subcommand(prefix / "bin/baretrace", options)
    build_and_run_every_example(prefix / "bin/baretrace", prefix / "share/doc/baretrace/examples",
                                options)
    [manual] = (prefix / "share/man/man1").iterdir()
    assert b"baretrace record" in run(require("man"), "-l", manual, **options).stdout
    run("bash", "-ec", f"source '{prefix}/share/bash-completion/completions/baretrace'; "
        "complete -p baretrace", **options)


def test_every_subcommand_is_used_once_installed():
    assert sorted(INSTALLED_USES) == sorted(subcommands())


def test_install_honours_destdir_and_prefix_and_uninstall_undoes_it(tmp_path):
    places = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/tools"]
    make("install", *places)
    prefix = tmp_path / "a stage/opt/tools"
    assert (prefix / "share/man/man1/baretrace.1").exists()
    assert (prefix / "share/bash-completion/completions/baretrace").exists()
    Path("link").symlink_to(prefix / "bin/baretrace")
    assert run("./link", "record", "echo", "installed").stdout == b"installed\n"
    make("uninstall", *places)
    assert not [path for path in prefix.rglob("*") if path.is_file()]


@pytest.mark.full
def test_package_names_its_dependencies_and_works_for_an_ordinary_user(public):
    require("dpkg-shlibdeps")
    make("deb", f"DEB_FOLDER={public}")
    (package,) = public.glob("baretrace_*_amd64.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout.decode()
    names = {entry.split()[0].removesuffix("t64") for entry in depends.split(",")}
    assert {"qemu-system-x86", "ovmf", "libc6", "libdw1", "libelf1", "libxxhash0"} <= names
    run("dpkg-deb", "--extract", package, public / "root")
    check_installation(public / "root/usr", public)


@pytest.mark.full
def test_clone_installs_and_works_once_it_is_deleted(public):
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is no git checkout")
    run(require("git"), "clone", "-q", ROOT.as_uri(), public / "clone")
    make("-j2", "install", f"PREFIX={public}/prefix", folder=public / "clone")
    shutil.rmtree(public / "clone")
    check_installation(public / "prefix", public)
