schema:
  spec:
    namespace: string
    shown: string
    forgotten: string
    nested: {read: string, unread: string}
  additionalPrinterColumns: [{name: Shown, type: string, jsonPath: .spec.shown}]
  status:
    state: ${login.metadata.name}
resources:
  - id: seeds
    def: {weak: "${random.seededString(16, schema.metadata.uid)}", plain: "${schema.spec.nested.read}"}
  - id: login
    template:
      apiVersion: v1
      kind: Secret
      metadata: {name: "login-${seeds.weak}", namespace: "${schema.spec.namespace}"}
      stringData: {user: "${seeds.plain}"}
  - id: others
    externalRef: {apiVersion: v1, kind: Secret, metadata: {selector: {}}}
  - id: web
    template: {apiVersion: apps/v1, kind: Deployment, metadata: {}, spec: {template: {}}}
  - id: db
    template: {apiVersion: example.com/v1, kind: Database, metadata: {name: db}, spec: {storage: "${[{'size': 'a'}]}"}}
  - id: fancy
    includeWhen: ["${false}"]
    template: {apiVersion: example.com/v1, kind: Unicorn, metadata: {name: a}}
  - id: follower
    template: {apiVersion: example.com/v1, kind: Rainbow, metadata: {name: "${fancy.status.name}"}}
  - id: loose
    template:
      apiVersion: example.com/v1
      kind: Database
      metadata: {name: loose, labels: {applyset.kubernetes.io/part-of: mine}}
      spec: {storage: "${schema.spec.shown}"}
  - id: home
    externalRef: {apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: b}}
  - id: left
    includeWhen: ["${schema.spec.shown == ''}"]
    def: {name: l}
  - id: right
    includeWhen: ["${schema.spec.shown != ''}"]
    def: {name: r}
  - id: oneGuard
    def: {name: "${present(left) ? left.name : right.name}"}
  - id: twoGuards
    def: {name: "${present(left) ? left.name : present(right) ? right.name : ''}"}
  - id: viaRight
    def: {name: "${right.name}"}
  - id: indirect
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${present(left) ? left.name : viaRight.name}"}}
