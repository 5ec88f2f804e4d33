package cel

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDeclaredTypesKeepTheirText(t *testing.T) {
	for source, want := range map[string]string{
		`[s.memory, s.cpu, s.ttl, s.start]`:                    `["1024Mi",2,"90m","2024-01-02T05:00:00.5+02:00"]`,
		`s.timeout`:                                            `"1h30m0s"`,
		`s.tls ? s.ttl : duration("1s")`:                       `"90m"`,
		`s.?memory.orValue(quantity("1"))`:                     `"1024Mi"`,
		`s.delays.filter(d, d > duration("1m")) + [s.ttl]`:     `["120s","90m"]`,
		`s.limits.merge({"memory": s.memory})`:                 `{"cpu":"0.5","memory":"1024Mi"}`,
		`s.limits.transformMap(k, v, v)`:                       `{"cpu":"0.5"}`,
		`json.marshal({"a": dyn(s.ttl)})`:                      `"{\"a\":\"90m\"}"`,
		`[s.memory.asInteger(), s.ttl.getMinutes()]`:           `[1073741824,90]`,
		`[s.cpu.add(1), s.start + s.ttl]`:                      `["3","2024-01-02T04:30:00Z"]`,
		`quantity("3") == s.cpu.add(1)`:                        `true`,
		`[quantity("1Gi") == s.memory, s.timeout == s.ttl]`:    `[true,true]`,
		`[[s.timeout] == [s.ttl], duration("2m") in s.delays]`: `[true,true]`,
		`{"cpu": quantity("500m")} == s.limits`:                `true`,
		`optional.of(s.timeout) == s.?ttl`:                     `true`,
		`[s.delays.sum(), s.delays.max(), [s.ttl].min()]`:      `["4m0s","2m0s","1h30m0s"]`,
		`s.delays.distinct().sort()`:                           `["1m0s","2m0s"]`,
	} {
		got, err := evaluate(t, "cel.bind(s, schema.spec, "+source+")")
		require.NoError(t, err, source)
		assert.Equal(t, want, asJSON(t, got), source)
	}
}

func TestDeclaredTypesFitText(t *testing.T) {
	for text, want := range map[string]string{
		`${schema.spec.cpu}`:                                        "2",
		`${schema.spec.ttl}`:                                        "90m",
		`-m ${schema.spec.memory} -t ${schema.spec.ttl}`:            "-m 1024Mi -t 90m",
		`-t ${schema.spec.tls ? duration("60s") : schema.spec.ttl}`: "-t 1m0s",
		`-m ${schema.spec.memory.add(schema.spec.memory)}`:          "-m 2Gi",
	} {
		e := compile(t, testScope(Both, Limits{}), text)
		require.NoError(t, e.Fits(stringType), text)
		got, err := e.Eval(variablesOf(t, testData), stringType, nil)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	assert.ErrorContains(t, expr(t, `schema.spec.memory`).Fits(intType), "is quantity, but the field takes int")
}

func TestQuantitiesOfOtherKindsStayText(t *testing.T) {
	s := NewScope(Both, Limits{})
	s.Declare("size", &Schema{Format: FormatQuantity})
	got, err := compile(t, s, `${size.endsWith("Mi") && quantity(size).isInteger()}`).Eval(variablesOf(t, "size: 1024Mi"), nil, nil)
	require.NoError(t, err)
	assert.Equal(t, true, got)
}

func TestABadQuantityIsRefusedQuickly(t *testing.T) {
	for _, text := range []string{"lots", "1e999999999"} {
		_, err := expr(t, `schema.spec.memory.isInteger()`).Eval(variablesOf(t, `schema: {spec: {memory: "`+text+`"}}`), nil, nil)
		assert.ErrorContains(t, err, "is not a valid quantity")
	}
}

func TestMicrosecondFields(t *testing.T) {
	lease := object(fields{"at": {Type: "string", Format: "date-time", Micro: true}})
	for source, want := range map[string]string{
		`schema.metadata.creationTimestamp`:           "2024-01-02T03:04:05.000000Z",
		`timestamp("2024-01-02T03:04:05.123456789Z")`: "2024-01-02T03:04:05.123456Z",
		`"2024-01-02T03:04:05Z"`:                      "2024-01-02T03:04:05.000000Z",
		`schema.spec.start`:                           "2024-01-02T05:00:00.500000+02:00",
	} {
		got, err := expr(t, `{"at": `+source+`}`).Eval(variablesOf(t, testData), lease, nil)
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"at": want}, got)
	}
}

func TestADurationNeverOverflows(t *testing.T) {
	s := NewScope(Both, Limits{})
	s.Declare("ttl", verbatimDuration)
	e := compile(t, s, `${ttl > duration("0s")}`)
	for _, ttl := range []string{"999999d", "9999999h", "100000d100000d", "15251w"} {
		_, err := e.Eval(variablesOf(t, "ttl: "+ttl), nil, nil)
		assert.ErrorContains(t, err, "292 years", ttl)
	}
	got, err := e.Eval(variablesOf(t, "ttl: 106751d"), nil, nil)
	require.NoError(t, err)
	assert.Equal(t, true, got)
}
