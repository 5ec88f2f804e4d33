package cel

import (
	"math/bits"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"example.com/weft/cel/internal/library"
)

// One unit of cost stands for some 50 ns of work or 16 bytes of memory,
// whichever is more, so that one limit bounds both.
const (
	bytesPerUnit = 16
	callCost     = 4
	listCost     = 6
	mapCost      = 20
	entryCost    = 4
	errorCost    = 16
	// A result is dearer, as it is kept, and is encoded at least once.
	resultBytesPerUnit = 8
)

// meter counts the cost of one evaluation, and panics with a *LimitError at a limit.
type meter struct {
	limits *Limits
	budget *Budget
	// allowed is the cost limit, or what the budget had left if that is less.
	allowed, spent int64
}

func newMeter(limits *Limits, budget *Budget) meter {
	m := meter{limits: limits, budget: budget, allowed: limits.Cost}
	if budget != nil {
		m.allowed = max(min(m.allowed, budget.left()), 0)
	}
	return m
}

// settle takes what was spent from the budget.
func (m *meter) settle() {
	if m.budget != nil {
		m.budget.spent.Add(m.spent)
	}
}

func (m *meter) charge(cost int64) {
	for cost > m.allowed-m.spent {
		m.extend()
	}
	m.spent += cost
}

// extend gets the rest of a rationed budget, or else ends the evaluation.
func (m *meter) extend() {
	if b := m.budget; b != nil && b.admit != nil && !b.admitted.Load() && b.admit() {
		b.admitted.Store(true)
		m.allowed = newMeter(m.limits, b).allowed
		return
	}
	if m.allowed < m.limits.Cost {
		panic(&LimitError{Limit: "shared cost", Max: m.budget.total})
	}
	panic(&LimitError{Limit: "cost", Max: m.limits.Cost})
}

// chargeEach charges a product, which might overflow.
func (m *meter) chargeEach(count, cost int64) {
	for count > 0 && cost > (m.allowed-m.spent)/count {
		m.extend()
	}
	m.charge(max(count, 0) * cost)
}

func (m *meter) checkSize(bytes int64) {
	if bytes > m.limits.ResultSize {
		panic(&LimitError{Limit: "result size", Max: m.limits.ResultSize})
	}
}

// chargeText charges for a string that is about to be made.
func (m *meter) chargeText(bytes int64) {
	m.checkSize(bytes)
	m.charge(max(bytes, 0) / bytesPerUnit)
}

// chargeRead charges for the conversion that reading a value has taken, and returns the value.
func (m *meter) chargeRead(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Bytes:
		m.charge(int64(len(v)) / bytesPerUnit)
	case *storedMap:
		m.charge(entryCost)
	case *storedList:
		m.charge(2 * listCost)
	case types.Timestamp, types.Duration, verbatim, *types.Err:
		m.charge(errorCost)
	}
	return v
}

func (m *meter) chargeSorting(keys traits.Mapper) {
	count := int64(library.Size(keys))
	m.chargeEach(count, 1+int64(bits.Len64(uint64(count)))) //nolint:gosec // a length is not negative
	for it := keys.Iterator(); it.HasNext() == types.True; {
		m.charge(shallowCost(it.Next()))
	}
}

// chargeResult also refuses a value that is small in memory only because its parts are shared.
func (m *meter) chargeResult(v ref.Val) {
	w := walk{meter: m, bytesPerUnit: resultBytesPerUnit, limited: true}
	w.value(v, 0)
}

// chargeDeep charges for reading all of a value. It returns that cost, and about the value's size as JSON.
func (m *meter) chargeDeep(v ref.Val) (cost, bytes int64) {
	before := m.spent
	w := walk{meter: m, bytesPerUnit: bytesPerUnit}
	w.value(v, 0)
	return m.spent - before, w.bytes
}

// shallowCost is the cost of copying the top level of a value.
func shallowCost(v ref.Val) int64 {
	switch v := v.(type) {
	case types.String:
		return int64(len(v)) / bytesPerUnit
	case types.Bytes:
		return int64(len(v)) / bytesPerUnit
	case *storedList:
		return listCost * int64(len(v.data))
	case traits.Lister:
		return listCost + int64(library.Size(v))
	case *storedMap:
		return mapCost + 2*entryCost*int64(len(v.data))
	case traits.Mapper:
		return mapCost + entryCost*int64(library.Size(v))
	}
	return 0
}

// walk goes through a value and charges as it goes, so that it ends at a limit
// however large the value is.
type walk struct {
	*meter
	bytesPerUnit int64
	// limited applies the limit on the size of a result.
	limited bool
	bytes   int64
	deepest int
}

func (w *walk) visit(cost int64, bytes, depth int) {
	if depth > w.limits.Depth {
		panic(&LimitError{Limit: "depth", Max: int64(w.limits.Depth)})
	}
	w.bytes += int64(bytes)
	w.deepest = max(w.deepest, depth)
	if w.limited {
		w.checkSize(w.bytes)
	}
	w.charge(cost + int64(bytes)/w.bytesPerUnit)
}

// About what a number, or a pair of brackets with a comma, takes in JSON.
const scalarBytes = 4

func (w *walk) value(v ref.Val, depth int) {
	switch v := v.(type) {
	case types.String:
		w.visit(1, len(v), depth)
	case types.Bytes:
		w.visit(1, len(v), depth)
	case apiservercel.URL:
		length := len(v.String())
		w.visit(int64(length), length, depth)
	case library.Stored:
		w.data(v.JSON(), depth)
	case *types.Optional:
		w.visit(1, 0, depth)
		if v.HasValue() {
			w.value(v.GetValue(), depth)
		}
	case traits.Lister:
		w.visit(listCost, scalarBytes, depth)
		for i := range types.Int(library.Size(v)) {
			w.value(v.Get(i), depth+1)
		}
	case traits.Mapper:
		w.visit(mapCost, scalarBytes, depth)
		for it := v.Iterator(); it.HasNext() == types.True; {
			key := it.Next()
			w.charge(entryCost)
			w.value(key, depth)
			w.value(v.Get(key), depth+1)
		}
	default:
		w.visit(1, scalarBytes, depth)
	}
}

func (w *walk) data(data any, depth int) {
	switch data := data.(type) {
	case string:
		w.visit(1, len(data), depth)
	case []any:
		w.visit(listCost, scalarBytes, depth)
		for _, item := range data {
			w.data(item, depth+1)
		}
	case map[string]any:
		w.visit(mapCost, scalarBytes, depth)
		for key, value := range data {
			w.visit(entryCost, len(key), depth)
			w.data(value, depth+1)
		}
	default:
		w.visit(1, scalarBytes, depth)
	}
}
