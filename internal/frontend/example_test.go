package frontend_test

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"example.com/weft/graph"
	"example.com/weft/internal/frontend"
	"example.com/weft/internal/kube/kinds"
	"example.com/weft/pkg/api"
)

func ExampleCompileDefinition() {
	var rgd api.ResourceGraphDefinition
	if err := yaml.Unmarshal([]byte(`
spec:
  schema: {apiVersion: v1, kind: Greeting, spec: {word: string}}
  resources:
    - id: note
      template: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, dta: {word: "${schema.spec.word}"}}
`), &rgd); err != nil {
		panic(err)
	}
	_, diagnostics := frontend.CompileDefinition(&rgd, &kinds.Set{}, graph.DefaultLimits())
	for _, d := range diagnostics {
		fmt.Println(d)
	}
	// Output: resource note: dta: there is no field "dta" here (did you mean "data"?)
}
