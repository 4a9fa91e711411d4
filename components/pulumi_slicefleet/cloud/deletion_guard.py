import pulumi

from pulumi_slicefleet.resources.components import DELETION_GUARD


class DeletionGuard(pulumi.ComponentResource):
    """Stops a destroy before its first deletion.

    GKE's own protection covers only the cluster, which goes last, after every slice. Protecting
    each pool would forbid scaling down. This depends on everything, so it must go first, and is
    protected. It exists with protection off too: a protected resource cannot just be left out.
    """

    def __init__(
        self,
        name: str,
        *,
        protect: bool,
        guarded: pulumi.Output[list[pulumi.Resource]],
        parent: pulumi.Resource,
    ) -> None:
        opts = pulumi.ResourceOptions(parent=parent, protect=protect, depends_on=guarded)
        # No register_outputs: if a failure skips this component, that call aborts older engines.
        super().__init__(DELETION_GUARD, name, None, opts)
