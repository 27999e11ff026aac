import re

import pytest

from tests.support.programs import assay


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ((), "14 rounds"),
        (("-a", "sia"), "nonce"),
        (("-a", "quark"), "SHA-3"),
        (("-a", "kheavyhash"), "prefix"),
    ],
)
def test_the_demo_shows_shares_a_block_and_the_diagnosis(flags, named):
    result = assay("demo", "--seconds", 1, *flags)
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"honest: [1-9]\d* shares accepted", result.stdout)
    assert re.search(r"blocks: [1-9]", result.stdout)
    assert re.search(f"diagnosis of mistaken.*{named}", result.stdout)
    assert "diagnosis of honest" not in result.stdout


@pytest.mark.parametrize("command", [("demo",), ("mine", "--url", "127.0.0.1:1", "--user", "rig")])
def test_equihash_is_refused_at_once(command):
    result = assay(*command, "-a", "equihash")
    assert (result.returncode, result.stdout) == (2, "")
    assert "checks equihash shares, but cannot mine them" in result.stderr
