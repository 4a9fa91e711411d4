import pulumi


def depending_on(made: pulumi.Output[str], value: str) -> pulumi.Output[str]:
    """`value`, depending on the resource behind `made`.

    For IDs that follow from names. A preview then shows them, where the provider's own would be
    unknown, and the engine still orders and replaces what uses them.
    """
    return made.apply(lambda _: value)
