"""The variables by which `jax.distributed.initialize()` finds its peers on CPUs."""


def jax_variables(coordinator: str, bind_address: str, rank: int, count: int) -> dict[str, str]:
    """JAX has no variables of its own for rank and count, so these are Open MPI's."""
    return {
        "JAX_PLATFORMS": "cpu",
        "JAX_COORDINATOR_ADDRESS": coordinator,
        "JAX_COORDINATOR_BIND_ADDRESS": bind_address,
        "OMPI_MCA_orte_hnp_uri": "local",
        "OMPI_COMM_WORLD_SIZE": str(count),
        "OMPI_COMM_WORLD_RANK": str(rank),
        "OMPI_COMM_WORLD_LOCAL_RANK": "0",
    }
