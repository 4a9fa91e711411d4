"""Play seeded sequences of the state machine in the sandbox, and count the violations.

    python -m benchmarks.moves [--moves 500] [--seed 100] [--jobs 1] [--pulumi PATH]

`--seed N --moves 20` plays that one sequence again. Its choices repeat as long as the runs end as
they did. This is a count, not a timing: it can share its machine.
"""

import argparse
import itertools
import math
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.sandbox.machine.moves import EVERYTHING
from tests.sandbox.machine.projects import Projects
from tests.sandbox.machine.search import Sequence, play


def pulumi_cli(text: str) -> Path:
    path = Path(text).expanduser()
    if path.name != "pulumi" or not shutil.which(path.absolute()):
        raise argparse.ArgumentTypeError(f"{text} is not a program called pulumi")
    return path


def _names(text: str) -> set[str]:
    given = set(text.split(","))
    if unknown := given - EVERYTHING.keys():
        raise argparse.ArgumentTypeError(f"{sorted(unknown)} is not among {', '.join(EVERYTHING)}")
    return given


def _sequences(
    projects: Projects, mix: dict[str, int], options: argparse.Namespace
) -> Iterator[Sequence]:
    """Until enough moves were made: a violation cuts its sequence short."""
    seeds, left = itertools.count(options.seed), options.moves
    play_seed = partial(play, projects, length=options.length, mix=mix)
    with ProcessPoolExecutor(options.jobs) as pool:
        while left > 0:
            for each in pool.map(
                play_seed, itertools.islice(seeds, math.ceil(left / options.length))
            ):
                left -= each.moves.total()
                yield each


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=500, help="at least this many")
    parser.add_argument("--seed", type=int, default=100, help="the first; the tests use 0 to 99")
    parser.add_argument("--length", type=int, default=20, help="moves in a sequence")
    parser.add_argument("--jobs", type=int, default=1, help="sequences at once")
    parser.add_argument("--pulumi", type=pulumi_cli, help="not the one that slicefleet finds")
    parser.add_argument("--without", type=_names, default=set(), help="moves and options")
    parser.add_argument("--verbose", action="store_true", help="print the sequences that held too")
    options = parser.parse_args()

    mix = {name: weight for name, weight in EVERYTHING.items() if name not in options.without}
    projects = Projects(Path(tempfile.mkdtemp(prefix="slicefleet-moves-")), options.pulumi)
    played = []
    for sequence in _sequences(projects, mix, options):
        played.append(sequence)
        brief = f"seed {sequence.seed}: held for {sequence.moves.total()} moves"
        print(sequence if sequence.violated or options.verbose else brief, flush=True)

    moves = sum((each.moves for each in played), Counter())
    violations = sum(bool(each.violated) for each in played)
    for name, count in moves.most_common():
        print(f"{count:5} {name}")
    if options.without:
        print(f"Left out: {', '.join(sorted(options.without))}.")
    print(
        f"{moves.total()} moves in {len(played)} sequences, with "
        f"{sum(each.commands for each in played)} runs of `up` and `down`: {violations} violations."
    )
    if not violations:
        shutil.rmtree(projects.folder)
    return int(violations > 0)


if __name__ == "__main__":
    sys.exit(main())
