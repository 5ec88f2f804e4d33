name: a site adds its listener beside the others
instance: instance.yaml
steps:
  - name: without the Gateway there is no route
    expect:
      state: IN_PROGRESS
      message: waiting for Gateway shared to exist
      absent: [route]
  - objects: [gateway.yaml]
    expect:
      state: ACTIVE
      children:
        listener:
          spec: {listeners: [{name: fallback}, {name: shop.default.example.org}]}
        route:
          spec: {parentRefs: [{sectionName: shop.default.example.org}]}
