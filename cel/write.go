package cel

import (
	"math"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// conform copies JSON data, converting it for a field of the target's type.
// What cannot be converted stays as it is, for the API server to judge.
func conform(data any, target *Schema) any {
	switch data := data.(type) {
	case map[string]any:
		return conformObject(data, target)
	case []any:
		var itemType *Schema
		if target != nil {
			itemType = target.Items
		}
		out := make([]any, len(data))
		for i, item := range data {
			out[i] = conform(item, itemType)
		}
		return out
	case time.Time:
		if target != nil && target.Micro {
			return data.UTC().Format(metav1.RFC3339Micro)
		}
		return conformText(data.UTC().Format(time.RFC3339), target)
	case string:
		if target != nil && target.Format != "" {
			return conformText(data, target)
		}
	case float64:
		if whole, ok := wholeNumber(data); ok && kindOf(target) == kindInt {
			return whole
		}
	}
	if _, isText := data.(string); !isText && kindOf(target) == kindString {
		if text, ok := asText(data); ok {
			return text
		}
	}
	return data
}

func conformText(text string, target *Schema) string {
	switch {
	case target == nil:
	case target.Format == "date":
		// A date is read as a timestamp, and its field takes no time of day.
		return strings.TrimSuffix(text, "T00:00:00Z")
	case target.Micro:
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return t.Format(metav1.RFC3339Micro)
		}
	}
	return text
}

func conformObject(object map[string]any, target *Schema) map[string]any {
	out := make(map[string]any, len(object))
	for name, value := range object {
		_, field, _ := target.field(name)
		// The API server would turn a null in a map of strings into "".
		if value != nil || kindOf(field) == kindDyn {
			out[name] = conform(value, field)
		}
	}
	return out
}

func wholeNumber(f float64) (int64, bool) {
	return int64(f), f == math.Trunc(f) && math.Abs(f) < math.MaxInt64
}

// asText writes a scalar as it appears in a text or a string field.
func asText(scalar any) (string, bool) {
	switch scalar := scalar.(type) {
	case string:
		return scalar, true
	case bool:
		return strconv.FormatBool(scalar), true
	case int64:
		return strconv.FormatInt(scalar, 10), true
	case uint64:
		return strconv.FormatUint(scalar, 10), true
	case float64:
		// As in JSON, only extreme numbers get an exponent.
		if size := math.Abs(scalar); size >= 1e21 || size != 0 && size < 1e-6 {
			return strconv.FormatFloat(scalar, 'g', -1, 64), true
		}
		return strconv.FormatFloat(scalar, 'f', -1, 64), true
	}
	return "", false
}
