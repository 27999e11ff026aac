"""A newer build takes over from an older one, and refuses what it cannot read in the trial."""

import re
import shutil
import sys
from pathlib import Path

import msgspec
import pytest

import assay_proxy
from assay_proxy.app.upgrade import handover, state
from assay_proxy.config import ConfigError
from tests.support import daemon as support
from tests.support.daemon import wait_for

HERE = Path(__file__).parent


@pytest.mark.parametrize("number", range(state.OLDEST_FORMAT, state.FORMAT + 1))
def test_the_sample_of_each_format_is_read_whole(number):
    """A daemon wrote it, with two miners on a split. A node's job and more were added."""
    data = (HERE / f"format-{number}.msgpack").read_bytes()
    saved = handover.decode(data)
    (port,) = saved.ports.values()
    assert [miner.session.worker for miner in port.miners] == ["acme.rig1", "acme.rig2"]
    assert sum(seen.count for seen in saved.seen) == 2
    if number == state.FORMAT:
        assert msgspec.msgpack.encode(saved) == data, "a new field needs a new format"


def test_the_sample_has_every_saved_type():
    def types_in(value):
        if isinstance(value, msgspec.Struct):
            return {type(value)} | types_in(msgspec.structs.astuple(value))
        items = value.values() if isinstance(value, dict) else value
        return (
            set().union(*map(types_in, items)) if isinstance(value, dict | list | tuple) else set()
        )

    sample = handover.decode((HERE / f"format-{state.FORMAT}.msgpack").read_bytes())
    saved = {kind for name, kind in vars(state).items() if name.startswith("Saved")}
    assert saved - types_in(sample) == set()


@pytest.mark.parametrize("number", [state.OLDEST_FORMAT - 1, state.FORMAT + 1])
def test_any_other_format_is_refused_with_the_advice_to_restart(number):
    with pytest.raises(ConfigError, match=f"format {number}: restart Assay once"):
        handover.decode(msgspec.msgpack.encode({"format": number, "ports": "whatever"}))


def make_newer_build(folder):
    """It has a new field in a new format, and other names for a live class and a live field."""
    source = folder / "assay_proxy"
    shutil.copytree(
        Path(assay_proxy.__file__).parent, source, ignore=shutil.ignore_patterns("*.pyc")
    )

    def edit(pattern, replacement, files):
        texts = {file: file.read_text() for file in files}
        assert any(re.search(pattern, text) for text in texts.values())
        for file, text in texts.items():
            file.write_text(re.sub(pattern, replacement, text))

    saved, resuming = source / "app/upgrade/state.py", source / "app/upgrade/resuming.py"
    edit(r"\bSeat\b", "Chair", source.rglob("*.py"))
    edit(r"\bquiet_seconds\b", "silence", [source / "session/session.py"])
    edit(r"\n +firmware=firmware,", r"\g<0> silence=saved.quiet_seconds,", [resuming])
    edit(r"\n +feed=_feed", r" quiet_seconds=session.silence,\g<0>", [saved.with_name("saving.py")])
    edit(r"\n +feed: Feed = .*", r"\g<0>\n    mood: str = 'new'", [source / "session/session.py"])
    edit(r"\n +feed: SavedFeed", r"\g<0>\n    mood: str = 'inherited'", [saved])
    edit(r"\nFORMAT = \d+", f"\nFORMAT = {state.FORMAT + 1}", [saved])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_newer_build_takes_over_and_the_older_refuses_to_take_back(
    farm, tmp_path, monkeypatch, workers
):
    def install(*folders):
        path = [str(folder) for folder in folders]
        script.write_text(
            f"#!{sys.executable}\nimport os, sys\n"
            f"sys.path = {path} + [it for it in sys.path if not it.endswith('newer')]\n"
            f"os.environ['PYTHONPATH'] = os.pathsep.join({path})\n"
            "from assay_cli.main import app\napp()"
        )
        script.chmod(0o755)

    script, newer, pool = tmp_path / "assay", tmp_path / "newer", farm.pool()
    make_newer_build(newer)
    install()
    monkeypatch.setattr(support, "ASSAY", [script])
    daemon = farm.serve("--workers", workers, pools=[pool])
    miners = [farm.miner(f"rig{number}") for number in range(4)]
    sent, late = ([miner.find() for miner in miners] for _ in range(2))
    assert all(miner.accepts(share) for miner, share in zip(miners, sent, strict=True))

    install(newer)
    for _ in range(2):
        daemon.upgrade()
        assert daemon.metric("assay_upgrade_failed") == 0
    for miner, old, found in zip(miners, sent, late, strict=True):
        assert miner.error_code(old) == 22 and miner.accepts(found)

    install()
    daemon.upgrade()
    assert f"format {state.FORMAT + 1}: restart Assay once" in daemon.log
    assert all(miner.accepts() for miner in miners)
    wait_for(lambda: pool.good == 12)
