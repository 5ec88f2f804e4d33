package library

import (
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"sigs.k8s.io/yaml"
)

func encodingFunctions() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Function("yaml.marshal", cel.Overload("yaml_marshal", []*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(marshalYAML))),
		cel.Function("url.encode", cel.Overload("url_encode", []*cel.Type{cel.StringType}, cel.StringType, cel.UnaryBinding(encodeURL))),
		cel.Function("hex.encode",
			cel.Overload("hex_encode_bytes", []*cel.Type{cel.BytesType}, cel.StringType, cel.UnaryBinding(encodeHex)),
			cel.Overload("hex_encode_string", []*cel.Type{cel.StringType}, cel.StringType, cel.UnaryBinding(encodeHex))),
	}
}

// misread matches the characters that JSON leaves as they are, but that a YAML
// parser refuses or takes for a line break.
var misread = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// mergeKey matches the key << as JSON spells it. The YAML encoder does not put it in quotes.
var mergeKey = regexp.MustCompile(`[{,]"\\u003c\\u003c":`)

func marshalYAML(v ref.Val) ref.Val {
	asJSON := marshal(v)
	if types.IsError(asJSON) {
		return asJSON
	}
	if mergeKey.MatchString(text(asJSON)) {
		return types.NewErr("the key << would be read back as a merge; use json.marshal, whose result is YAML too")
	}
	escaped := misread.ReplaceAllStringFunc(text(asJSON), func(char string) string { return fmt.Sprintf(`\u%04x`, []rune(char)[0]) })
	out, err := yaml.JSONToYAML([]byte(escaped))
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(out)
}

// encodeURL writes a space as %20, since + means a space only in a query, and not in a password or a path.
func encodeURL(v ref.Val) ref.Val {
	return types.String(strings.ReplaceAll(url.QueryEscape(text(v)), "+", "%20"))
}

func encodeHex(v ref.Val) ref.Val {
	data, ok := v.(types.Bytes)
	if !ok {
		data = types.Bytes(text(v))
	}
	return types.String(hex.EncodeToString(data))
}
