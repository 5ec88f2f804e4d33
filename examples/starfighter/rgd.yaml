apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: starfighter
spec:
  schema:
    group: fleet.example.org
    kind: Starfighter
    plural: starfighters
    shortNames: [sf]
    apiVersion: v1
    description: A ship, its crew and its place in the hangar.
    spec:
      class: string | default=interceptor enum="scout,interceptor,bomber"
      crew:
        callSigns: '[]string | required=true minItems=1 maxItems=3 uniqueItems=true description="The commander first."'
    validations:
      - {rule: has(self.crew), message: a ship needs a crew}
    previousVersions:
      - apiVersion: v1alpha1
        deprecated: true
        spec:
          class: string | default=interceptor enum="scout,interceptor,bomber"
          pilots: '[]string | required=true minItems=1 maxItems=3 uniqueItems=true description="Call signs, the commander first."'
        renamed: {pilots: crew.callSigns}
    status:
      bay: ${berth.status.bay}
      crew: '${schema.spec.crew.callSigns.transformList(seat, pilot, {"pilot": pilot, "role": seat == 0 ? "commander" : "gunner"})}'
    additionalPrinterColumns:
      - {name: CLASS, type: string, jsonPath: .spec.class}
      - {name: BAY, type: string, jsonPath: .status.bay}
      - {name: READY, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}

  resources:
    - id: berth
      readyWhen:
        - ${has(berth.status.bay)}
      template:
        apiVersion: hangar.example.org/v1
        kind: Berth
        metadata:
          name: ${schema.metadata.name}
        spec:
          size: '${schema.spec.class == "bomber" ? "large" : "small"}'

    - id: orders
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: ${schema.metadata.name}-orders
        data:
          orders: ${schema.spec.crew.callSigns.join(" and ")} to bay ${berth.status.bay}
