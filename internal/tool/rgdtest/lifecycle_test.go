package rgdtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/weft/internal/engine"
	"example.com/weft/internal/tool/project"
	"example.com/weft/pkg/api"
)

// The tests in these folders are written in the format under test, and between them use each of its keys.
func TestFolders(t *testing.T) {
	for folder, count := range map[string]int{"lifecycle": 8, "nested": 3, "graph": 2, "fleet": 2} {
		suite := Run(t.Context(), project.Options{Paths: []string{"testdata/" + folder}}, Settings{})
		assert.Len(t, suite.Results, count, folder)
		assert.Zero(t, suite.Failed(), printed(suite))
		assert.Empty(t, suite.Unreached, folder)
	}
}

func runLease(t *testing.T, text string, settings Settings) Suite {
	t.Helper()
	const head = "name: a\nfiles: [testdata/lifecycle/rgd.yaml]\ninstance: testdata/lifecycle/instance.yaml\n"
	return Run(t.Context(), project.Options{Paths: []string{"-"}, Stdin: strings.NewReader(head + text)}, settings)
}

func TestStepsThroughTimeCanFail(t *testing.T) {
	for text, want := range map[string]string{
		"wait: 1m\nexpect: {state: GONE}":                                                        "expected the state GONE, but it is IN_PROGRESS",
		"wait: 1m\nexpect: {reason: ReadyTimeout}":                                               `expected the reason ReadyTimeout, but it is "NotReady"`,
		"expect: {released: [disk]}":                                                             "disk has left no object behind",
		"expect: {clusters: {disk: [east]}}":                                                     `but its objects are in ["."]`,
		"healthy: [server, backup]\nwait: 2h\nexpect: {absent: [disk]}":                          "deleteWhen has deleted the instance",
		"wait: 3d\nexpect: {state: GONE}":                                                        "<stdin>:4:7: error: wait is not a length of time",
		"wait: -1h\nexpect: {state: GONE}":                                                       "wait is not a length of time",
		"now: tomorrow\nexpect: {state: GONE}":                                                   "now is not a time",
		"steps: [{wait: 5m}, {now: '2000-01-01T00:01:00Z', expect: {state: GONE}}]":              "the clock cannot go back from 2000-01-01T00:05:00Z",
		"steps: [{healthy: [backup], delete: true}, {patch: {spec: {}}, expect: {state: GONE}}]": "the instance is gone",
		"steps: [{}, {patch: {metadata: {name: b}}, expect: {state: ACTIVE}}]":                   "name and namespace cannot change",
		"definitions: [testdata/rgd.yaml]\nexpect: {state: ACTIVE}":                              "none of these files defines the instance's kind",
	} {
		suite := runLease(t, text, Settings{})
		assert.Equal(t, 1, suite.Failed(), text)
		assert.Contains(t, printed(suite), want, text)
	}
}

func TestTheDefaultsOfTheControllerApply(t *testing.T) {
	failed := func(defaults engine.Defaults) int {
		return Run(t.Context(), project.Options{Paths: []string{"-"}, Stdin: strings.NewReader(`
name: a
files: [testdata/nested/rgds.yaml]
instance: {apiVersion: kro.run/v1, kind: Store, metadata: {name: a}, spec: {disk: true}}
steps: [{}, {patch: {spec: {disk: false}}, expect: {absent: [disk]}}]`)}, Settings{Defaults: defaults}).Failed()
	}
	assert.Equal(t, 1, failed(engine.Defaults{}))
	assert.Zero(t, failed(engine.Defaults{Deletion: api.DeletionDelete}))
}

func TestUnreachedLifecycle(t *testing.T) {
	var messages []string
	for _, problem := range runLease(t, "healthy: [server]\nexpect: {state: ACTIVE}", Settings{}).Unreached {
		messages = append(messages, problem.Message)
	}
	assert.Equal(t, []string{"deleteWhen holds in no test", "disk is excluded in no test", "server fails in no test", "backup exists in no test"}, messages)
}
