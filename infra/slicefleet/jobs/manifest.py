"""The public name of what `Jobs.render` returns. `build.manifest` makes it."""

from pulumi_slicefleet.plain_data import Json

Object = Json
