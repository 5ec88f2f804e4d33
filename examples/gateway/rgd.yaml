apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: site
spec:
  schema:
    apiVersion: v1alpha1
    kind: Site
    spec:
      service: string | required=true
      port: integer | default=80
    status:
      hostname: ${site.hostname}
  resources:
    # No namespace has a dot in its name, so no two sites get the same listener.
    - id: site
      def:
        hostname: ${schema.metadata.name}.${schema.metadata.namespace}.example.org
    - id: listener
      patch:
        apiVersion: gateway.networking.k8s.io/v1
        kind: Gateway
        metadata: {name: shared, namespace: edge}
        spec:
          listeners:
            - name: ${site.hostname}
              hostname: ${site.hostname}
              port: 80
              protocol: HTTP
              allowedRoutes:
                namespaces:
                  from: Selector
                  selector:
                    matchLabels: {kubernetes.io/metadata.name: "${schema.metadata.namespace}"}
    - id: route
      dependsOn: [listener]
      template:
        apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata:
          name: ${schema.metadata.name}
        spec:
          parentRefs: [{name: shared, namespace: edge, sectionName: "${site.hostname}"}]
          rules:
            - backendRefs: [{name: "${schema.spec.service}", port: "${schema.spec.port}"}]
