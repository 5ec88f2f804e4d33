name: the queues follow the list
instance: instance.yaml
steps:
  - name: all are made at once
    expect:
      children:
        queues:
          - {metadata: {name: shop-orders}, spec: {retentionHours: 72}}
          - {metadata: {name: shop-emails}, spec: {retentionHours: 24}}
        deadLetters:
          - {metadata: {name: shop-orders-failed}}
      absent: [config]

  - name: the broker answers
    standIns: [stand-ins.yaml]
    expect:
      state: ACTIVE
      status:
        urls: ["amqp://broker/shop-orders", "amqp://broker/shop-emails"]
      children:
        config:
          data: {shop-orders-failed: "amqp://broker/shop-orders-failed"}

  - name: one leaves the list, and is kept, since it may hold messages
    patch:
      spec:
        queues: [{name: emails}]
    expect:
      state: IN_PROGRESS

  - name: it goes once that is confirmed
    patch:
      metadata:
        annotations:
          weft.kro.run/confirm-delete: Queue/shop-orders,Queue/shop-orders-failed
    expect:
      state: ACTIVE
      children:
        queues:
          - {metadata: {name: shop-emails}}
        config:
          data: {shop-orders: null, shop-emails: "amqp://broker/shop-emails"}
      absent: [deadLetters]
