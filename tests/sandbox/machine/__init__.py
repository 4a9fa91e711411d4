"""A Hypothesis state machine over the real engine in the sandbox, driven by the command line.

search.py     the machine, and one seeded sequence of it
moves.py      what it may do, and how often: edits.py, runs.py and converge.py have the details
world.py      the project that it plays on, which makes a record (record.py) of every command
invariants/   what must hold of each record. They import nothing of the product's guards
mutants.py    faults to put back into the product, to see that the machine finds them
"""
