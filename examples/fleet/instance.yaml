apiVersion: kro.run/v1alpha1
kind: FleetApp
metadata:
  name: storefront
spec:
  image: nginx:1.29
  sites:
    - {cluster: cluster-1, replicas: 2}
    - {cluster: cluster-2}
