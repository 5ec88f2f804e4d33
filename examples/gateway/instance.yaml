apiVersion: kro.run/v1alpha1
kind: Site
metadata:
  name: shop
spec:
  service: shop
