package cel

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"
)

// Limits bound one expression. A field left zero has its default.
type Limits struct {
	// Cost is the work and memory that one evaluation may take. One unit is
	// about one operation, one item of a list, or 16 bytes of text.
	Cost int64
	// ResultSize is the most bytes in the result, or in a string made on the way to it.
	ResultSize int64
	// Depth is the deepest nesting of an expression's source, and of a value.
	Depth int
	// Length is the most bytes of source in one expression. A Scope and its children
	// compile eight times as many tokens in all, however far it is lowered.
	Length int
}

// DefaultLimits returns limits far above what real definitions need.
func DefaultLimits() Limits {
	return Limits{Cost: 2_000_000, ResultSize: 4 << 20, Depth: 250, Length: 32 << 10}
}

func (l Limits) withDefaults() Limits {
	// Sums and small multiples of a limit must not overflow.
	const ceiling = math.MaxInt64 >> 8
	d := DefaultLimits()
	return Limits{
		Cost:       min(cmp.Or(max(l.Cost, 0), d.Cost), ceiling),
		ResultSize: min(cmp.Or(max(l.ResultSize, 0), d.ResultSize), ceiling),
		Depth:      cmp.Or(max(l.Depth, 0), d.Depth),
		Length:     min(cmp.Or(max(l.Length, 0), d.Length), math.MaxInt32),
	}
}

// allowance is how much a Scope and its children may compile, in tokens.
// Parsing is slow, so without it many long expressions would take minutes.
type allowance struct {
	total int64
	spent atomic.Int64
}

func newAllowance(l Limits) *allowance {
	return &allowance{total: 8 * int64(max(l.Length, DefaultLimits().Length))}
}

// spend reports whether the allowance covers that much more.
func (a *allowance) spend(tokens int) bool { return a.spent.Add(int64(tokens)) <= a.total }

func (a *allowance) exhausted() bool { return a.spent.Load() > a.total }

func (a *allowance) problem() Problem {
	const message = "the expressions together exceed the shared length limit of %d tokens; split the resources up, or raise the limit"
	return problemAt(0, message, a.total).pastLimit("shared length")
}

// Budget is cost that several evaluations share, such as those of one pass over
// an instance. Results are charged to it too, so it bounds their total size. It
// also holds the time of that pass. It is safe for concurrent use.
type Budget struct {
	total int64
	spent atomic.Int64

	// Until the budget is admitted, no more than light may be spent.
	light    int64
	admit    func() bool
	admitted atomic.Bool

	// now is time.now(), and flip the earliest moment at which a comparison with it changes.
	now  time.Time
	flip atomic.Pointer[time.Time]
}

// NewBudget returns a budget of three times the cost limit.
func NewBudget(l Limits) *Budget {
	return &Budget{total: 3 * l.withDefaults().Cost}
}

// Ration has admit asked before more than a small part of the budget, some
// megabytes of memory, is spent. While it says no, evaluations fail as at a limit.
// Call it before the first evaluation, or between two: it then starts over, and
// asks again after another such part.
func (b *Budget) Ration(admit func() bool) {
	const lightShare = 100_000
	b.light, b.admit = min(b.spent.Load()+lightShare, b.total), admit
	b.admitted.Store(false)
}

func (b *Budget) left() int64 {
	if b.admit != nil && !b.admitted.Load() {
		return b.light - b.spent.Load()
	}
	return b.total - b.spent.Load()
}
