# The cluster of xpk's large-scale guide: 64 slices, 4,096 VMs.
config:
  gcp:project: my-project
  gcp:zone: us-central2-b
  slicefleet:name: prod
  slicefleet:slices:
    np:
      type: v5litepod-256
      count: 64
      diskSizeGb: 50
      maintenanceInterval: PERIODIC
  slicefleet:cluster:
    # So that a slip from 64 to 6 needs --allow-loss.
    maxRemovedSlices: 8
  slicefleet:imageCache:
    maxtext:
      image: us-central2-docker.pkg.dev/my-project/prod-images/maxtext:v1
  slicefleet:jobs:
    image: us-central2-docker.pkg.dev/my-project/prod-images/maxtext:v1
    # Google enables this scheduler for a cluster on request.
    scheduler: gke.io/high-throughput-scheduler
  slicefleet:project:
    billingAccount: 01AB23-45CD67-89EF01
    operators: [ml-platform@example.com]
    researchers: [ml-research@example.com]
    securityGroup: gke-security-groups@example.com
    budget: {monthlyAmount: 15000000}
  slicefleet:storage:
    buckets:
      data: {}
      checkpoints: {}
  slicefleet:monitoring:
    emails: [ml-platform@example.com]
