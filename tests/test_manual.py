"""The manual's links lead somewhere, its commands exist, and its quick start works."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer.main

from assay_cli.main import app
from assay_kernels import ALGORITHMS, PRIMITIVES
from assay_proxy.config import load
from tests.manual import regenerated
from tests.support.daemon import wait_for
from tests.support.pool import Pool
from tests.support.programs import ASSAY, assay, free_port

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language=r"\w*"):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for name, text in found if re.fullmatch(language, name)]


def commands(page):
    """The words after `assay`, for each command in a code block."""
    text = "".join(blocks(page)).replace("\\\n", " ")
    lines = re.findall(r"^[ $]*assay (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_generated_tables_are_up_to_date(page):
    assert page.read_text() == regenerated(page), "run python -m tests.manual"


@each_page
def test_commands_and_flags_exist(page):
    for words in commands(page):
        command = typer.main.get_command(app).commands[words[0]]
        if words[1:] and words[1] in getattr(command, "commands", ()):
            command = command.commands[words[1]]
        known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known, words


def test_the_smallest_configuration_loads(tmp_path):
    (text,) = blocks(ROOT / "docs" / "configuration.md", "toml")
    (tmp_path / "assay.toml").write_text(text)
    assert len(load(tmp_path / "assay.toml", {}, {}).port[0].upstream) == 2


def test_every_algorithm_and_primitive_is_listed():
    text = (ROOT / "docs" / "algorithms.md").read_text()
    chains = (ROOT / "docs" / "chains.md").read_text()
    for it in ALGORITHMS.values():
        if not it.layout.has_coinbase:
            assert f"| `{it.name}` |" in chains and f"| {it.multiplier:,.6g} |" in chains
            continue
        aliases = ", ".join(f"`{alias}`" for alias in it.aliases)
        coinbase_hash = "Sia's" if it.name == "sia" else f"`{it.coinbase_hash.name.lower()}`"
        cells = (f"`{it.name}`", aliases, f"{it.multiplier:g}", coinbase_hash, it.family)
        assert f"| {' | '.join(cells)} |".replace("  ", " ") in text
    assert [name for name in PRIMITIVES if f"`{name}`" not in text] == []


def test_the_quick_start(tmp_path):
    port, http = free_port(), f"127.0.0.1:{free_port()}"
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    with Pool(2**-16) as pool:
        local = {
            "0.0.0.0:3333": f"127.0.0.1:{port}",
            "stratum+tcp://pool.example:3333": pool.url,
            "stratum+tcp://127.0.0.1:3333": f"stratum+tcp://127.0.0.1:{port}",
        }
        serve, mine, status, ledger = (
            [local.get(word, word) for word in words] for words in commands(ROOT / "README.md")
        )
        running = [
            subprocess.Popen([*ASSAY, *words], env=environment)
            for words in ([*serve, "--http", http], [*mine, "--threads", "1"])
        ]
        try:
            wait_for(lambda: pool.good, 90)
            assert "rig1" in assay(*status, "--http", http).stdout
            assert "rig1" in assay(*ledger, env=environment).stdout
        finally:
            for process in reversed(running):
                process.terminate()
                process.wait(30)
    assert [process.returncode for process in running] == [0, 0]
    assert pool.bad == 0
