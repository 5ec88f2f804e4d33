name: the crew gets its orders once there is a berth
instance: instance.yaml
steps:
  - expect:
      state: IN_PROGRESS
      absent: [orders]
      status:
        crew: [{pilot: Comet, role: commander}, {pilot: Flint, role: gunner}]

  - standIns: [stand-ins.yaml]
    expect:
      state: ACTIVE
      children:
        orders:
          data: {orders: Comet and Flint to bay small-7}

  - name: a bomber needs more room
    patch:
      spec: {class: bomber}
    expect:
      status: {bay: large-7}
---
name: the class is one of three
instance: instance.yaml
patch:
  spec: {class: freighter}
expect:
  error: spec.class
---
name: a manifest of v1alpha1 still works
instance:
  apiVersion: fleet.example.org/v1alpha1
  kind: Starfighter
  metadata: {name: gold-two}
  spec: {pilots: [Ember]}
standIns: [stand-ins.yaml]
expect:
  children:
    orders:
      data: {orders: Ember to bay small-7}
