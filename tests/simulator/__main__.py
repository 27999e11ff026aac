"""Runs seeds, and exits with 1 if a promise breaks."""

import argparse
import itertools
import multiprocessing
import os
import re
import shlex
import sys
import time
from collections import Counter
from functools import partial

from tests.simulator.farm import adjusted, features_of
from tests.simulator.seed import live


def _timed(seed, given):
    began = time.process_time()
    features = given.features or adjusted(features_of(seed), given.adding, given.dropping)
    outcome = live(seed, features=features, rigs=given.rigs, seconds=given.seconds)
    return outcome, time.process_time() - began


def _words(text):
    return set(text.split(","))


def _show(outcome, breach, is_brief):
    print(f"seed {outcome.seed} breaks «{breach.promise}»: {breach.kind}")
    print(f"  at {breach.time:.2f}, {breach.text}")
    if not is_brief:
        print(f"  with {', '.join(sorted(outcome.features))}")
        print(*(f"  {event}" for event in breach.events), sep="\n")
        options = re.sub(r"--(first|count|minutes)[ =]\S+ ?", "", shlex.join(sys.argv[1:]))
        print(f"  .venv/bin/python -m tests.simulator --first {outcome.seed} --count 1 {options}")


def main():
    parser = argparse.ArgumentParser("python -m tests.simulator", description=__doc__)
    parser.add_argument("--first", type=int, default=1)
    parser.add_argument("--count", type=int, help="without it, seeds run for --minutes")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--rigs", type=int, help="in place of what the seed draws")
    parser.add_argument("--seconds", type=int, help="of misfortunes, likewise")
    parser.add_argument("--features", type=_words, help="likewise")
    parser.add_argument(
        "--with", dest="adding", type=_words, default=set(), help="further features"
    )
    parser.add_argument("--without", dest="dropping", type=_words, default=set())
    parser.add_argument("--brief", action="store_true", help="leave out the last events")
    given = parser.parse_args()
    run = partial(_timed, given=given)
    seeds = range(given.first, given.first + (given.count or 10_000))
    deadline = time.monotonic() + (60 * given.minutes if given.count is None else float("inf"))
    totals = Counter()
    with multiprocessing.Pool(os.cpu_count(), maxtasksperchild=25) as processes:
        results = processes.imap(run, seeds)
        for outcome, cpu in itertools.takewhile(lambda _: time.monotonic() < deadline, results):
            for breach in outcome.breaches:
                _show(outcome, breach, given.brief)
            totals.update(seeds=1, cpu=cpu, seconds=outcome.seconds, shares=outcome.shares)
            totals["broken"] += bool(outcome.breaches)
    print(
        f"{totals['seeds']} seeds from {given.first}, {totals['broken']} with a broken promise: "
        f"{totals['seconds'] / 3600:.1f} hours and {totals['shares']:,} shares "
        f"at {totals['cpu'] / totals['seeds']:.2f} CPU-seconds a seed"
    )
    return bool(totals["broken"])


if __name__ == "__main__":
    sys.exit(main())
