"""The test vectors, none of which came from Assay's own code."""

import json
from pathlib import Path

VECTORS = Path(__file__).parent.parent / "vectors"
PRIMITIVES, HEADERS, BLOCKS, SHARES, MISMATCHES = (
    json.loads((VECTORS / f"{name}.json").read_text())
    for name in ("primitives", "headers", "blocks", "shares", "mismatch")
)
TRANSCRIPTS = sorted((VECTORS / "transcripts").glob("*.jsonl"))
