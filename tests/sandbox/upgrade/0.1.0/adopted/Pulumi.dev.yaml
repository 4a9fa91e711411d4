config:
  gcp:project: my-project
  gcp:zone: us-west4-a
  slicefleet:name: dev
  slicefleet:slices:
    np:
      type: v5litepod-16
      count: 4
      without: [3]
      maxPodsPerNode: 15
      overrides:
        '2':
          reservation: r1
        '4':
          diskSizeGb: 50
  slicefleet:network:
    existing:
      network: private
      subnet: dev-subnet
      podRangeName: gke-dev-pods-1a2b3c4d
    nodeRange: 10.10.0.0/18
    podRange: 10.224.0.0/12
    controlPlaneRange: 172.16.0.32/28
  slicefleet:cluster:
    releaseChannel: RAPID
    nodeServiceAccount: default
  slicefleet:dns:
    install: false
    replicas: 6
  slicefleet:kueue:
    install: false
  slicefleet:jobset:
    install: false
  slicefleet:adopted:
    cluster: projects/my-project/locations/us-west4/clusters/dev
    slices:
      np: 0-2, 4
    flavors:
      v5litepod-16: 4xv5litepod-16
    objects: [cluster-queue, multislice-queue, very-low, low, medium, high, very-high,
      dev-resources-configmap, dev-metadata-configmap]
    workloadIdentity: false
