package cel

import (
	"math"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"example.com/weft/cel/internal/library"
)

// price charges for a call before it is made, since a function cannot be
// stopped once it runs. The arguments may be of any type.
type price func(m *meter, args []ref.Val)

// prices holds the functions that cost less or more than reading all of their arguments.
var prices = map[string]price{
	operators.LogicalNot: free, operators.Negate: free, operators.Subtract: free,
	operators.Multiply: free, operators.Divide: free, operators.Modulo: free,
	"dyn": free, "type": free, "hasValue": free, "value": free, "optional.of": free,
	"first": priceEnd, "last": priceEnd,

	operators.Less: priceShallow, operators.LessEquals: priceShallow,
	operators.Greater: priceShallow, operators.GreaterEquals: priceShallow,
	"slice": priceShallow, "merge": priceShallow, "optional.ofNonZeroValue": priceShallow,
	"lists.setAtIndex": priceShallow, "lists.insertAtIndex": priceShallow, "lists.removeAtIndex": priceShallow,
	"optional.unwrap": priceShallow, "unwrapOpt": priceShallow,
	"reverse": priceReverse, "healthy": priceStatus, FuncCondition: priceStatus,
	"startsWith": priceAffix, "endsWith": priceAffix,

	operators.Add: priceAdd, operators.In: priceIn, operators.Equals: priceEqual, operators.NotEquals: priceEqual,
	"size": priceSize, mapInsert: priceInsert,

	"lists.range": priceRange, FuncSeededString: priceSeededString,
	"replace": priceReplace, "join": priceJoin, "split": priceSplit, "format": priceFormat,
	"indexOf": priceSearch, "lastIndexOf": priceSearch,
	"sets.contains": pricePairs, "sets.intersects": pricePairs, "sets.equivalent": pricePairs,
	"sort": priceSort, sortBy: priceSort, "flatten": priceFlatten,
	"json.marshal": priceEncode, "json.encode": priceEncode, "json.unmarshal": priceDecode,
	"yaml.marshal": priceYAML, "url.encode": priceEscape, "hex.encode": priceEscape, "validate": priceValidate,
	"quantity": priceQuantity, "isQuantity": priceQuantity,
	"semver": priceVersion, "isSemver": priceVersion,

	"getFullYear": priceZone, "getMonth": priceZone, "getDayOfYear": priceZone, "getDayOfMonth": priceZone,
	"getDate": priceZone, "getDayOfWeek": priceZone, "getHours": priceZone, "getMinutes": priceZone,
	"getSeconds": priceZone, "getMilliseconds": priceZone,
}

func priceOf(function string) price {
	if p, ok := prices[function]; ok {
		return p
	}
	if library.PatternFunctions[function] != nil {
		return priceRegex(function)
	}
	return priceDeep
}

func textOf(v ref.Val) string {
	s, _ := v.(types.String)
	return string(s)
}

func lengthOf(v ref.Val) int64 {
	switch v := v.(type) {
	case types.String:
		return int64(len(v))
	case types.Bytes:
		return int64(len(v))
	case traits.Lister:
		return int64(library.Size(v))
	}
	return 0
}

func free(*meter, []ref.Val) {}

func priceShallow(m *meter, args []ref.Val) {
	for _, arg := range args {
		m.charge(shallowCost(arg))
	}
}

// priceDeep allows for the copies that most functions make, such as a string's as runes.
func priceDeep(m *meter, args []ref.Val) {
	m.charge(callCost)
	for _, arg := range args {
		cost, _ := m.chargeDeep(arg)
		m.charge(2 * cost)
	}
}

func priceEnd(m *meter, args []ref.Val) {
	if list, ok := args[0].(traits.Lister); ok && library.Size(list) > 0 {
		m.chargeRead(list.Get(types.IntZero))
		m.chargeRead(list.Get(types.Int(library.Size(list) - 1)))
	}
}

func priceReverse(m *meter, args []ref.Val) {
	if _, isList := args[0].(traits.Lister); isList {
		priceShallow(m, args)
	} else {
		priceDeep(m, args)
	}
}

// priceStatus is for functions that read little of an object beyond its status.
func priceStatus(m *meter, args []ref.Val) {
	object, ok := args[0].(*storedMap)
	if !ok {
		priceDeep(m, args)
		return
	}
	priceShallow(m, args)
	m.chargeDeep(read(object.data["status"], nil, place{}))
}

func priceAffix(m *meter, args []ref.Val) { priceShallow(m, args[1:]) }

func priceAdd(m *meter, args []ref.Val) {
	switch args[0].(type) {
	case types.Int:
	case types.String, types.Bytes:
		m.chargeText(lengthOf(args[0]) + lengthOf(args[1]))
	case traits.MutableLister:
		m.charge(1 + lengthOf(args[1]))
	default:
		priceShallow(m, args)
	}
}

func priceIn(m *meter, args []ref.Val) {
	m.chargeDeep(args[0])
	if _, isMap := args[1].(traits.Mapper); !isMap {
		m.chargeDeep(args[1])
	}
}

func priceEqual(m *meter, args []ref.Val) {
	switch args[0].(type) {
	case types.Int, types.Bool, types.Null:
	case types.String:
		m.charge(min(lengthOf(args[0]), lengthOf(args[1])) / bytesPerUnit)
	default:
		// Comparing with an empty list or null, the usual case, reads nothing.
		if _, isList := args[1].(traits.Lister); isList && lengthOf(args[1]) == 0 || args[1].Type() == types.NullType {
			priceSize(m, args[:1])
			return
		}
		priceDeep(m, args)
	}
}

func priceSize(m *meter, args []ref.Val) {
	switch args[0].(type) {
	case types.String, *storedMap:
		priceShallow(m, args)
	}
}

func priceInsert(m *meter, args []ref.Val) {
	m.charge(2*entryCost + shallowCost(args[1]))
}

func priceRange(m *meter, args []ref.Val) {
	n, _ := args[0].(types.Int)
	m.chargeEach(int64(n), 2)
}

func priceSeededString(m *meter, args []ref.Val) {
	n, _ := args[0].(types.Int)
	m.chargeText(int64(n))
	priceDeep(m, args)
}

func priceReplace(m *meter, args []ref.Val) {
	priceShallow(m, args)
	text, old := textOf(args[0]), textOf(args[1])
	count := int64(strings.Count(text, old))
	if most, ok := args[len(args)-1].(types.Int); ok && most >= 0 {
		count = min(count, int64(most))
	}
	m.charge(count)
	m.chargeText(int64(len(text)) + count*(lengthOf(args[2])-int64(len(old))))
}

func priceJoin(m *meter, args []ref.Val) {
	_, bytes := m.chargeDeep(args[0])
	if len(args) > 1 {
		bytes += (lengthOf(args[0]) - 1) * lengthOf(args[1])
	}
	m.chargeText(bytes)
}

func priceSplit(m *meter, args []ref.Val) {
	priceShallow(m, args)
	m.charge(listCost + int64(strings.Count(textOf(args[0]), textOf(args[1]))))
}

func priceFormat(m *meter, args []ref.Val) {
	// A double with every digit and the most decimals is some 400 bytes long.
	const clauseCost = 400 / bytesPerUnit
	cost, bytes := m.chargeDeep(args[1])
	m.charge(4 * cost)
	m.chargeEach(int64(strings.Count(textOf(args[0]), "%")), clauseCost)
	m.chargeText(lengthOf(args[0]) + bytes)
}

// priceSearch allows for comparing the needle at every position of a string.
func priceSearch(m *meter, args []ref.Val) {
	const comparisonsPerUnit = 64
	priceDeep(m, args)
	m.charge(int64(len(textOf(args[0]))) * int64(len(textOf(args[1]))) / comparisonsPerUnit)
}

// pricePairs is for functions that compare each item of one list with each of another.
func pricePairs(m *meter, args []ref.Val) {
	first, last := args[0], args[1]
	firstCost, _ := m.chargeDeep(first)
	lastCost, _ := m.chargeDeep(last)
	m.chargeEach(lengthOf(first), lastCost/2)
	m.chargeEach(lengthOf(last), firstCost/2)
}

func priceSort(m *meter, args []ref.Val) {
	keys := args[len(args)-1]
	cost, _ := m.chargeDeep(keys)
	m.chargeEach(cost, 2*int64(math.Log2(float64(1+lengthOf(keys)))))
	m.charge(shallowCost(args[0]))
}

// priceFlatten counts the lists that will be opened, but not the objects in them.
func priceFlatten(m *meter, args []ref.Val) {
	levels, ok := args[len(args)-1].(types.Int)
	if !ok {
		levels = 1
	}
	var open func(v ref.Val, depth int64)
	open = func(v ref.Val, depth int64) {
		list, ok := v.(traits.Lister)
		if !ok {
			return
		}
		// Each level copies the items of those below it.
		m.chargeEach(depth+2, shallowCost(list))
		for i := 0; depth < int64(levels) && i < library.Size(list); i++ {
			open(list.Get(types.Int(i)), depth+1)
		}
	}
	open(args[0], 0)
}
