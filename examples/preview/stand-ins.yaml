# What the database's operator reports once it is up.
apiVersion: weft.kro.run/v1alpha1
kind: StandIn
metadata:
  name: database
spec:
  match: {apiVersion: databases.example.org/v1, kind: Database}
  delay: 1s
  status:
    phase: Running
    host: ${metadata.name}-db
