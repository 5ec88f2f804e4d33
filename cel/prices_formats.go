package cel

import (
	"regexp"
	"strings"

	"github.com/google/cel-go/common/types/ref"
)

// These are the prices of functions that write or parse some format.

func priceEncode(m *meter, args []ref.Val) {
	cost, bytes := m.chargeDeep(args[0])
	m.checkSize(bytes)
	m.charge(4 * cost)
}

// priceYAML allows for a slow encoder, and for indenting every other byte as far as the deepest.
func priceYAML(m *meter, args []ref.Val) {
	const setUpCost, timesReading = 500, 20
	before := m.spent
	w := walk{meter: m, bytesPerUnit: bytesPerUnit, limited: true}
	w.value(args[0], 0)
	m.chargeEach(m.spent-before, timesReading)
	m.charge(setUpCost + w.bytes*int64(w.deepest)/bytesPerUnit)
}

// priceEscape is for encodings that write up to three characters for a byte, and copy them once.
func priceEscape(m *meter, args []ref.Val) {
	m.charge(callCost + 6*lengthOf(args[0])/bytesPerUnit)
}

// priceValidate is for the named formats, most of which are small patterns that make long messages.
func priceValidate(m *meter, args []ref.Val) {
	const messageCost, costPerByte = 64, 2
	m.charge(messageCost + costPerByte*lengthOf(args[1]))
}

func priceDecode(m *meter, args []ref.Val) {
	text := textOf(args[0])
	m.charge(int64(len(text)/4 + mapCost*strings.Count(text, "{") + listCost*strings.Count(text, "[") + entryCost*strings.Count(text, ",")))
}

// hugeExponent matches quantities such as 1e999999999, whose digits would all be worked out.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{3}`)

func priceQuantity(m *meter, args []ref.Val) {
	text := textOf(args[0])
	// Later arithmetic is charged as if on small numbers, so large ones are paid for here.
	m.chargeEach(int64(len(text)), 1+int64(len(text)))
	if hugeExponent.MatchString(text) {
		panic(&LimitError{Limit: "cost", Max: m.limits.Cost})
	}
}

// priceVersion keeps versions short, as comparing them is charged as if they were.
func priceVersion(m *meter, args []ref.Val) {
	m.chargeEach(lengthOf(args[0]), 2+lengthOf(args[0])/bytesPerUnit)
}

// priceZone is for the parts of a timestamp, which load a time zone if given one.
func priceZone(m *meter, args []ref.Val) {
	const zoneCost = 500
	m.chargeEach(int64(len(args)-1), zoneCost)
}
