"""The events that any command shows beside its report."""

from slicefleet.commands.terminal import warn
from slicefleet.events import Event, FetchingPulumi, SandboxOpened


def show_notice(event: Event) -> None:
    match event:
        case SandboxOpened(folder):
            text = f"Sandbox: this is a rehearsal in {folder}. Nothing reaches Google Cloud."
            warn(text, color="yellow")
        case FetchingPulumi(version, channel, folder):
            warn(f"Fetching Pulumi {version} from {channel} into {folder}, once.")
