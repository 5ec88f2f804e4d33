package cel

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testNow = time.Date(2024, 1, 2, 4, 0, 0, 0, time.UTC)

func budgetAt(now time.Time) *Budget {
	budget := NewBudget(Limits{})
	budget.SetNow(now)
	return budget
}

// The moment that a comparison reports must be the first at which it gives the other answer.
func TestComparisonsReportExactlyWhenTheyFlip(t *testing.T) {
	vars := variablesOf(t, testData)
	const at, hour = `timestamp("2024-01-02T05:00:00Z")`, `duration("1h")`
	for _, sides := range [][2]string{
		{`time.now()`, at},
		{`time.now() + ` + hour, at},
		{hour + ` + time.now() - duration("5m")`, at},
		{`time.now() - ` + at, hour},
		{at + ` - time.now()`, `duration("10m")`},
		{hour + ` - (time.now() - ` + at + `)`, `schema.spec.ttl`},
		{`time.now()`, `schema.metadata.creationTimestamp + schema.spec.ttl`},
		{`time.now() - dyn(` + at + `)`, `dyn("5m")`},
		{`time.now()`, `"2024-01-02" + "T06:00:00+01:00"`},
	} {
		for _, operator := range []string{"<", "<=", ">", ">="} {
			for _, source := range []string{
				sides[0] + operator + sides[1], sides[1] + operator + sides[0],
				fmt.Sprintf("cel.bind(x, %s, x %s %s)", sides[0], operator, sides[1]),
			} {
				e := expr(t, source)
				answer := func(now time.Time) (any, time.Time, bool) {
					budget := budgetAt(now)
					got, err := e.Eval(vars, nil, budget)
					require.NoError(t, err, source)
					flip, flips := budget.NextFlip()
					return got, flip, flips
				}
				first, flip, flips := answer(testNow.Add(-time.Hour))
				require.True(t, flips, source)
				before, sameFlip, _ := answer(flip.Add(-time.Nanosecond))
				after, _, flipsAgain := answer(flip)
				assert.Equal(t, first, before, source)
				assert.Equal(t, flip, sameFlip, source)
				assert.NotEqual(t, first, after, source)
				assert.False(t, flipsAgain, source)
			}
		}
	}
}

func TestTheEarliestEvaluatedFlipCounts(t *testing.T) {
	budget := budgetAt(testNow)
	for _, source := range []string{
		`time.now() >= timestamp("9999-01-01T00:00:00Z")`,
		`time.now() >= timestamp("2024-01-02T06:00:00Z")`,
		`time.now() >= timestamp("2024-01-02T07:00:00Z")`,
		`false && time.now() >= timestamp("2024-01-02T05:00:00Z")`,
	} {
		_, err := expr(t, source).Eval(nil, nil, budget)
		require.NoError(t, err)
	}
	flip, _ := budget.NextFlip()
	assert.Equal(t, testNow.Add(2*time.Hour), flip)
}

func TestTheClockCannotBecomeAValue(t *testing.T) {
	const start = `schema.metadata.creationTimestamp`
	for _, clock := range []string{`time.now()`, `(time.now() + duration("1h"))`, `(time.now() - ` + start + `)`, `(dyn(` + start + `) - time.now())`} {
		for _, use := range []string{
			`${%s}`, `at ${%s}`, `${string(%s)}`, `${int(%s)}`, `${dyn(%s)}`, `${[%s]}`, `${{"a": %s}}`, `${{%s: 1}}`, `${reveal(%s)}`,
			`${%s.getHours()}`, `${%s.seconds}`, `${%s == ` + start + `}`, `${%s in []}`, `${true ? %s : null}`, `${optional.of(%s)}`,
			`${cel.bind(x, %s, x)}`, `${cel.bind(x, %s, cel.bind(y, x, string(y)))}`, `${cel.bind(x, 1, %s)}`, `${[1].map(x, %s)}`,
			`${[1].sortBy(x, %s)}`, `${schema.?spec.optMap(x, %s)}`, `${%s.optMap(x, x)}`, `${schema.spec.?start.orValue(%s)}`,
			`${schema.spec.flags[%s]}`, `${%s + 1}`, `${%s < "soon"}`, `${%s - time.now()}`, `${%s.stableString(1)}`,
			`${runtime.newCondition({type: "A", status: "True", message: %s})}`,
		} {
			text := fmt.Sprintf(use, clock)
			_, problems := testScope(Both, Limits{}).Compile(text)
			require.NotEmpty(t, problems, text)
			assert.Contains(t, problems[0].Message, "compare", text)
		}
	}
}

func TestClockFailures(t *testing.T) {
	vars := variablesOf(t, testData)
	_, err := expr(t, `time.now() > schema.spec.start`).Eval(vars, nil, nil)
	require.ErrorContains(t, err, "not available here")
	_, err = expr(t, `time.now() > schema.spec.name`).Eval(vars, nil, budgetAt(testNow))
	require.ErrorContains(t, err, `"shop" is neither a timestamp nor a duration`)
	_, err = expr(t, `time.now() > schema.spec.target`).Eval(vars, nil, budgetAt(testNow))
	require.ErrorContains(t, err, "cannot be applied to")
	_, err = expr(t, `time.now() > schema.spec.note`).Eval(vars, nil, budgetAt(testNow))
	require.ErrorAs(t, err, new(*MissingError))
}

func TestAnIdNamedTime(t *testing.T) {
	s := NewScope(Both, Limits{})
	s.Declare("time", nil)
	e := compile(t, s, `${time.now() > time.now}`)
	got, err := e.Eval(variablesOf(t, `time: {now: "2020-01-01T00:00:00Z"}`), nil, budgetAt(testNow))
	require.NoError(t, err)
	assert.Equal(t, true, got)
	assert.Equal(t, []Call{{Function: FuncNow, Offset: 7}}, e.Calls())
}

func TestRevealMarksTheReadsInsideIt(t *testing.T) {
	e := expr(t, `reveal(string(login.data.user)) + string(login.data.user) + string(reveal(login.data).odd)`)
	var reads []string
	for _, r := range e.Reads() {
		reads = append(reads, fmt.Sprint(r.Path, r.Revealed))
	}
	assert.Equal(t, []string{"[data user] true", "[data user] false", "[data odd] true"}, reads)
}
