schema:
  status:
    name: ${login.metadata.name}
    token: ${string(login.data.token)}
    revealed: ${string(reveal(login.data.user))}
    halfRevealed: ${reveal(string(login.data.user)) + string(login.data.token)}
    throughDef: ${copy.token}
    revealedInDef: ${copy.user}
    besideIt: ${copy.plain}
    count: ${size(others)}
    names: ${others.map(s, s.metadata.name)}
    values: ${others.map(s, s.data)}
resources:
  - id: seeds
    def: {weak: "${random.seededString(16, schema.metadata.uid)}"}
  - id: login
    failedWhen: [{condition: "${has(login.data.error)}", message: "${string(login.data.error)}"}]
    template:
      apiVersion: v1
      kind: Secret
      metadata: {name: "login-${seeds.weak}"}
      stringData: {token: "${seeds.weak}"}
  - id: copy
    def: {token: "${string(login.data.token)}", user: "${reveal(string(login.data.user))}", plain: "${login.metadata.name}"}
  - id: others
    externalRef: {apiVersion: v1, kind: Secret, metadata: {namespace: a, selector: {}}}
