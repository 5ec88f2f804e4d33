# The shop.
apiVersion: v1
kind: ConfigMap
metadata: {name:   untouched}
--- # the app
# yaml-language-server: $schema=app.json
apiVersion: "kro.run/v1alpha1" # old
kind: App
metadata:
  name: shop

spec:  # what it needs
  # One in each zone.
  replicas: 3  # never fewer

  hosts:
  - a.example.org   # public
  - 'b.example.org'

  # Runs first.
  script: |
    # not a comment

    echo "no"
  ports:
    # For browsers.
    - name: http
      port: 80 # not 8080
  # The database.
  db:
    engine: "no"
  legacy: x # ask Dana

# The end.
---
{apiVersion: kro.run/v1alpha1, kind: App, metadata: {name: flow}, spec: {tier: small, replicas: 1}}
---
{
  "kind": "App",
  "apiVersion": "kro.run/v1alpha1",
  "metadata": {"name": "json"},
  "spec": {"tier": "small", "replicas": 1}
}
---
apiVersion: v1
kind: List
items:
  - apiVersion: kro.run/v1alpha1
    kind: App
    metadata: {name: listed}
