"""Take each fix out of a copy of the source, and count the moves until the machine notices.

    python -m benchmarks.mutants [NAME ...] [--moves 200] [--seed 100] [--pulumi PATH]

A fault counts as found if a sequence violates the invariant that its row names, and the same seed
then holds on the real source. Each search draws from the few kinds of move that its row lists,
since a move takes seconds: their order and their details are the machine's own.
"""

import argparse
import itertools
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.moves import pulumi_cli
from tests.sandbox.machine.mutants import MUTANTS, Mutant
from tests.sandbox.machine.projects import Projects
from tests.sandbox.machine.search import play

LENGTH = 20


def _is_found(mutant: Mutant, real: Projects, folder: Path, options: argparse.Namespace) -> bool:
    faulty = Projects(folder, options.pulumi, mutant.copy_source(folder / "source"))
    seeds, moves = itertools.count(options.seed), 0
    while moves < options.moves:
        sequence = play(faulty, next(seeds), LENGTH, mutant.mix)
        moves += sequence.moves.total()
        if sequence.violated:
            print(sequence, flush=True)
        if sequence.violated != mutant.violates:
            continue
        control = play(real, sequence.seed, sequence.moves.total(), mutant.mix)
        if control.violated:
            print(f"{mutant.name}: the real source fails too, in {control}")
            return False
        print(f"{mutant.name}: found after {moves} moves\n", flush=True)
        return True
    print(f"{mutant.name}: NOT FOUND in {moves} moves\n", flush=True)
    return False


def main() -> int:
    by_name = {mutant.name: mutant for mutant in MUTANTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"among {', '.join(by_name)}")
    parser.add_argument("--moves", type=int, default=200, help="give a fault up after this many")
    parser.add_argument("--seed", type=int, default=100, help="the first of each search")
    parser.add_argument("--pulumi", type=pulumi_cli, help="not the one that slicefleet finds")
    options = parser.parse_args()
    if unknown := set(options.names) - by_name.keys():
        parser.error(f"no such fault: {', '.join(sorted(unknown))}")

    folder = Path(tempfile.mkdtemp(prefix="slicefleet-mutants-"))
    real, names = Projects(folder / "real", options.pulumi), options.names or list(by_name)
    found = sum(_is_found(by_name[name], real, folder / name, options) for name in names)
    print(f"{found} of {len(names)} faults found.")
    if found == len(names):
        shutil.rmtree(folder)
    return int(found < len(names))


if __name__ == "__main__":
    sys.exit(main())
