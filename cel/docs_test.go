package cel

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func referencePage(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/expressions.md")
	require.NoError(t, err)
	return string(page)
}

func TestExamplesInTheReference(t *testing.T) {
	page := referencePage(t)
	vars := variablesOf(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1])
	tables := regexp.MustCompile(`\| (String|Expression) \| Result .*\n.*\n((?:\|.*\n)+)`).FindAllStringSubmatch(page, -1)
	require.Len(t, tables, strings.Count(page, "| Result |"))
	for _, table := range tables {
		for row := range strings.Lines(table[2]) {
			cells := strings.Split(strings.Trim(row, "| \n"), " | ")
			text, want := strings.Trim(cells[0], "`"), strings.Trim(cells[1], "`")
			if table[1] == "Expression" {
				text = "${" + text + "}"
			}
			t.Run(text, func(t *testing.T) {
				e, problems := testScope(Both, Limits{}).Compile(text)
				require.Empty(t, problems)
				var got any = text
				if e != nil {
					var err error
					got, err = e.Eval(vars, nil, budgetAt(testNow))
					require.NoError(t, err)
				}
				assert.JSONEq(t, strings.Replace(want, "left out", "null", 1), asJSON(t, got))
			})
		}
	}
}

func TestReferenceShowsEveryFunction(t *testing.T) {
	page := referencePage(t)
	for _, name := range functionNames(t) {
		assert.True(t, regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\(`).MatchString(page), name)
	}
}

func TestReferenceStatesTheDefaultLimits(t *testing.T) {
	l := DefaultLimits()
	for name, value := range map[string]any{
		"cost": l.Cost, "shared cost": NewBudget(l).total, "result size": l.ResultSize, "depth": l.Depth, "length": l.Length,
		"shared length": newAllowance(l).total,
	} {
		assert.Contains(t, referencePage(t), fmt.Sprintf("| %s | %d |", name, value))
	}
}
