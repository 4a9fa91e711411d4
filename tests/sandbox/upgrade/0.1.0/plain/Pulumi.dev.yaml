# One of everything that the release can make.
config:
  gcp:project: my-project
  gcp:zone: us-central1-a
  slicefleet:name: dev
  slicefleet:slices:
    np: {type: v5litepod-256, count: 1, maintenanceInterval: PERIODIC}
    flex: {type: v5litepod-16, count: 1, capacity: flex-start}
    held: {type: v6e-16, count: 1, reservation: r1, acceleratorNetwork: true}
    policy: {type: tpu7x-128, count: 1, capacity: spot}
    train:
      type: v6e-16
      count: 2
      zone: us-central1-b
      reservation: first
      without: [1]
      diskSizeGb: 50
      labels: {team: research}
      overrides:
        "2": {reservation: second}
    single: {type: v5p-8, count: 1}
  slicefleet:imageCache:
    trainer: {image: example.com/trainer:v1}
  slicefleet:project:
    billingAccount: 01AB23-45CD67-89EF01
    operators: [ml-platform@example.com]
    researchers: [ml-research@example.com]
    securityGroup: gke-security-groups@example.com
    budget: {monthlyAmount: 1000}
  slicefleet:storage: {}
  slicefleet:monitoring:
    emails: [ml-platform@example.com]
