apiVersion: kro.run/v1alpha1
kind: Preview
metadata:
  name: pr-1234
spec:
  image: registry.example.org/shop:pr-1234
  ttl: 48h
