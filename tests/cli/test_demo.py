import re

import pytest

from tests.support.programs import assay


@pytest.mark.parametrize(
    ("flags", "named"), [((), "14 rounds"), (("-a", "sia"), "nonce"), (("-a", "quark"), "SHA-3")]
)
def test_the_demo_shows_shares_a_block_and_the_diagnosis(flags, named):
    result = assay("demo", "--seconds", 1, *flags)
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"honest: [1-9]\d* shares accepted", result.stdout)
    assert re.search(r"blocks: [1-9]", result.stdout)
    assert re.search(f"diagnosis of mistaken.*{named}", result.stdout)
    assert "diagnosis of honest" not in result.stdout
