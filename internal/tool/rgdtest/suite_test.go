package rgdtest

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/weft/internal/tool/project"
)

func printed(s Suite) string {
	var out strings.Builder
	s.Print(&out, false)
	return out.String()
}

func runText(t *testing.T, text string) Suite {
	t.Helper()
	const head = "name: a <test>\nfiles: [testdata/rgd.yaml]\ninstance: {apiVersion: kro.run/v1, kind: Shop, metadata: {name: a}}\n"
	return Run(t.Context(), project.Options{Paths: []string{"-"}, Stdin: strings.NewReader(head + text)}, Settings{})
}

func TestPassingTestsReachEverything(t *testing.T) {
	suite := Run(t.Context(), project.Options{Paths: []string{"testdata/shop.test.yaml"}}, Settings{})
	assert.Len(t, suite.Results, 3)
	assert.Zero(t, suite.Failed(), printed(suite))
	assert.Empty(t, suite.Unreached)
}

func TestEachExpectationCanFail(t *testing.T) {
	for text, want := range map[string]string{
		"expect: {state: ACTIVE}":                                 "<stdin>:4:10: error: expected the state ACTIVE, but it is IN_PROGRESS: settings",
		"expect: {message: other}":                                `expected a message with "other"`,
		"expect: {error: other}":                                  `expected an error with "other"`,
		"expect: {variant: large}":                                `but it is "small"`,
		"expect: {status: {address: x}}":                          "-address: x",
		"expect: {conditions: {Ready: True}}":                     "condition Ready is False",
		"expect: {conditions: {Raedy: True}}":                     "there is no condition Raedy",
		"expect: {resources: {debug: Ready}}":                     "but it is Excluded",
		"expect: {absent: [first]}":                               "but ConfigMap first exists",
		"expect: {children: {service: {}}}":                       "service has no object; it is Waiting",
		"expect: {children: {first: {data: {tier: big}}}}":        "-  tier: big\n       +  tier: small\n",
		"expect: {children: {first: {data: {tier: null}}}}":       "+  tier: small",
		"expect: {children: {first: {data: {replicas: 1}}}}":      `+  replicas: "1"`,
		"expect: {children: {queues: [{}, {}]}}":                  "queues is not as expected",
		"patch: {spec: {queues: [A]}}\nexpect: {absent: [debug]}": "the state is ERROR",
		"patch: {spec: {tier: 1}}\nexpect: {absent: [debug]}":     "would refuse the instance",

		"expect: {absent: [frist]}":                           `did you mean "first"?`,
		"expect: {sate: ACTIVE}":                              `did you mean "state"?`,
		"expect: {}":                                          "the test expects nothing",
		"expect: {state: ERROR}\nsteps: [{}]":                 "keys of a step beside them",
		"healthy: [first]\nexpect: {state: ERROR}":            "first is not a workload",
		"objects: [absent.yaml]\nexpect: {state: ERROR}":      "<stdin>:4:11: error: absent.yaml: no such file",
		"standIns: [{match: {}}]\nexpect: {state: ERROR}":     "spec.match.kind",
		"expect: {state: ERROR}\nexpect: {absent: [service]}": "duplicate key",
	} {
		suite := runText(t, text)
		assert.Equal(t, 1, suite.Failed(), text)
		assert.Contains(t, printed(suite), want, text)
	}
}

func TestUnreached(t *testing.T) {
	var messages []string
	for _, problem := range runText(t, "expect: {state: IN_PROGRESS}").Unreached {
		messages = append(messages, problem.Message)
	}
	assert.Equal(t, []string{
		"settings exists in no test", "login exists in no test", "debug exists in no test", "workers is ready in no test",
		"service exists in no test", "no test chooses the variant large",
	}, messages)
}

func TestJUnit(t *testing.T) {
	data, err := runText(t, "steps: [{name: first, expect: {state: ACTIVE}}]").JUnit()
	require.NoError(t, err)
	var report struct {
		Suite junitSuite `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal(data, &report))
	assert.Equal(t, 1, report.Suite.Failures)
	assert.Equal(t, "a <test>", report.Suite.Cases[0].Name)
	assert.Contains(t, report.Suite.Cases[0].Failure.Details, "step 1: first")
}
