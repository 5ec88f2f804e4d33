apiVersion: fleet.example.org/v1
kind: Starfighter
metadata:
  name: red-five
spec:
  crew:
    callSigns: [Comet, Flint]
