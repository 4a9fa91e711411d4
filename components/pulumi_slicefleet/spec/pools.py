"""Where these two were released. They live in `pulumi_slicefleet.pools`."""

from pulumi_slicefleet.pools.model import Pool as Pool
from pulumi_slicefleet.pools.settings import PoolSettings as PoolSettings
