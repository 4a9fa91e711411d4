"""Learns that y = 3x, with only the standard library. It goes on from its last checkpoint."""

import argparse
import json
import os
import random
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--learning-rate", type=float, default=0.02)
parser.add_argument("--checkpoints", type=Path, required=True)
options = parser.parse_args()

is_first_worker = os.environ["SLICEFLEET_SLICE"] == os.environ["SLICEFLEET_WORKER"] == "0"
checkpoint = options.checkpoints / "latest.json"
start, weight = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, 0.0)
print(f"Resuming at step {start}." if start else "Starting afresh.")

for step in range(start, options.steps):
    began = time.monotonic()
    x = random.Random(step).uniform(1, 2)
    error = weight * x - 3 * x
    weight -= options.learning_rate * error * x
    time.sleep(0.2)  # A real step takes a while.
    print(f"completed step: {step}, seconds: {time.monotonic() - began:.3f}, loss: {error**2:.6f}")
    if is_first_worker and step % 5 == 4:
        # A rename is all or nothing, so a host that dies leaves no half-written checkpoint.
        options.checkpoints.mkdir(parents=True, exist_ok=True)
        partial = checkpoint.with_suffix(".partial")
        partial.write_text(json.dumps([step + 1, weight]))
        partial.replace(checkpoint)

print(f"Finished with a weight of {weight:.2f}.")
