#!/bin/sh
# Runs fuzz_wire.py with submits.c built for coverage, and under the address and undefined-behaviour
# sanitizers. It needs clang, and atheris in .venv. Arguments go to libFuzzer: -max_total_time=600
set -eu
cd "$(dirname "$0")/../.."
python=.venv/bin/python
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

cp -r stratum/assay_stratum "$copy"
clang -shared -fPIC -g -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
    -I"$($python -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
    stratum/assay_stratum/submits.c -o "$copy/assay_stratum/_submits.abi3.so"

# Python's own allocator would hide a read past the end of a line.
runtime="$($python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so"
PYTHONPATH="$copy" PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$runtime" \
    $python -m tests.fuzz.fuzz_wire "$@"
