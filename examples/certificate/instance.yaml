apiVersion: tls.example.org/v1alpha1
kind: SecureApp
metadata:
  name: portal
spec:
  image: nginx:1.29
  host: portal.example.org
