"""The examples at the foot of each command's help. Each fits a terminal of 80 columns."""

EXAMPLES = {
    "init": ["init prod --project my-project --zone us-west4-a --count 4"],
    "adopt": ["adopt my-xpk --project my-project --zone us-west4-a --stack prod"],
    "check": ["check prod", "check prod --notes"],
    "render": ["render prod"],
    "plan": ["plan prod --from origin/main"],
    "up": ["up dev --sandbox", "up prod --allow-loss np --batch 8 --drain 12h"],
    "down": ["down dev --sandbox", "down prod --preview"],
    "status": ["status prod"],
    "usage": ["usage prod --since 2026-10-01 --by team"],
    "job submit": ["job submit prod my-run --slices 4 --code . -- python3 train.py"],
    "job list": ["job list prod --mine"],
    "job logs": ["job logs prod my-run --follow", "job logs prod my-run --failed"],
    "job why": ["job why prod my-run"],
    "job wait": ["job wait prod my-run --timeout 2h"],
    "job cancel": ["job cancel prod my-run"],
    "job hold": ["job hold prod my-run"],
    "job release": ["job release prod my-run"],
    "job progress": ["job progress prod my-run --follow"],
    "job exec": ["job exec prod my-run -- df -h"],
    "job port-forward": ["job port-forward prod my-run 8888"],
    "progress": ["progress train.log --steps 10000"],
    "sandbox exec": ["sandbox exec -- pulumi preview --stack dev"],
    "sandbox occupy": ["sandbox occupy dev dev-np-3 --job llama"],
    "sandbox release": ["sandbox release dev --job llama"],
    "sandbox delete-pool": ["sandbox delete-pool dev dev-np-3"],
    "sandbox break": ["sandbox break dev dev-np-0", "sandbox break dev dev-np-0 --repair"],
    "sandbox reset": ["sandbox reset dev"],
    "schema": ["schema"],
}


def examples_of(command: str) -> list[str]:
    """Whole command lines, for a command such as `job list`. A group of commands has none."""
    return [f"slicefleet {each}" for each in EXAMPLES.get(command, ())]
