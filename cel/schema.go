package cel

// Schema is the part of an OpenAPI schema that decides how a value is typed.
// It is far smaller than the OpenAPI types, and may contain itself. A nil
// Schema, like one without a Type, allows any value.
type Schema struct {
	// Type is object, array, string, integer, number or boolean. It is empty for
	// a value of several types, such as an int-or-string or a Quantity.
	Type   string
	Format string
	// Verbatim marks a field that its author declared as a quantity, a duration
	// or a timestamp. It is read as that, and keeps its text when it is written
	// unchanged. The fields of other kinds are not marked: definitions read their
	// quantities as strings, and children hold their durations as normalised.
	Verbatim bool
	// Micro marks a date-time field that takes exactly six decimals, as those of a Lease do.
	Micro bool

	Properties map[string]*Schema
	Required   []string
	// Values is the schema of a map's values (additionalProperties). It is
	// nil for an object that is not a map.
	Values *Schema
	// Open marks an object that keeps fields beyond its Properties.
	Open bool

	Items *Schema

	// Defaulted marks a field that the API server fills in when it is absent.
	Defaulted bool

	// keys is set only for a computed map whose keys are not known to be strings.
	keys *Schema
}

// The Formats of a Schema without a Type that takes both a number and a string.
const (
	FormatQuantity    = "quantity"
	FormatIntOrString = "int-or-string"
)

// NumberOrText reports whether the field is a quantity or an int-or-string.
func (s *Schema) NumberOrText() bool {
	return s != nil && (s.Format == FormatQuantity || s.Format == FormatIntOrString)
}
