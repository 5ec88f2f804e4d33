package cel

// Expression is a compiled string. It never changes, and is safe for concurrent use.
type Expression struct {
	text       string
	source     string // of the first piece, for messages
	standalone bool
	result     *Schema
	nullable   bool
	reads      []Read
	parts      []Part
	calls      []Call

	// root is nil if the string has problems.
	root   node
	slots  int
	limits *Limits
	// verbatim is set if the expression may read a Verbatim field.
	verbatim bool
}

// Type is the static type of an expression.
type Type struct {
	// Name is for messages: string, list(int), optional(bool), object, dyn.
	Name string
	// Schema describes the value as JSON, and is nil for dyn. A timestamp, a
	// duration and bytes are strings with the Format date-time, duration or byte.
	Schema *Schema
	// Optional is set for an optional, and for a choice between a value and null.
	Optional bool
	// Condition is set for a Condition made by runtime.*, or a list of them.
	Condition bool
}

// Read is a longest chain of field selections from a variable of the scope.
// Anything below Path may be read. It stops at a list index or a computed key.
// The argument of present() is not a Read, but the Variable of a Call.
type Read struct {
	Variable string
	Path     []string
	// Revealed is set for a read inside reveal(). A path that is also read outside it is listed twice.
	Revealed bool
	// Offset is the position of the variable in the compiled text, in bytes.
	Offset int
}

// The functions whose use is reported as a Call.
const (
	FuncOmit         = "omit"
	FuncPresent      = "present"
	FuncNow          = "time.now"
	FuncReveal       = "reveal"
	FuncSeededString = "random.seededString"
	FuncPassword     = "random.password"
	FuncNewCondition = "runtime.newCondition"
	FuncCondition    = "runtime.condition"
)

// Call is one use of a function that is allowed only in some places, or that
// changes how a resource is treated.
type Call struct {
	Function string
	// Offset is the position in the compiled text, in bytes.
	Offset int
	// Whole is set if the call is the entire string.
	Whole bool
	// Variable is the argument of present, or the first one of runtime.condition if that is a variable.
	Variable string
	// Length is the argument of random.password.
	Length int
	// ConditionType is the type given to a runtime function, if it is a literal.
	ConditionType string
}

// String returns the text that was compiled.
func (e *Expression) String() string { return e.text }

// Standalone reports whether the text is one expression and nothing else.
func (e *Expression) Standalone() bool { return e.standalone }

// Reads returns what the expression reads, without duplicates. The caller must not change it.
func (e *Expression) Reads() []Read { return e.reads }

// Parts returns all that the result may depend on. Unlike Reads, it goes into the items of lists. The caller must not change it.
func (e *Expression) Parts() []Part { return e.parts }

// Calls returns the uses of the Func functions. The caller must not change it.
func (e *Expression) Calls() []Call { return e.calls }

// Type returns the static type of the result.
func (e *Expression) Type() Type {
	value, optional := unwrapOptional(e.result)
	item := value
	if kindOf(value) == kindList {
		item, _ = unwrapOptional(value.Items)
	}
	return Type{
		Name: typeName(e.result), Schema: jsonSchema(value, 0),
		Optional: optional || e.nullable, Condition: item == conditionType,
	}
}

// StatusSchema returns the type that the result has in the status of a CRD. It
// is nil where any value must be allowed, and never contains itself.
func (e *Expression) StatusSchema() *Schema {
	return statusSchema(e.result, nil)
}

// Fits says why the result cannot be written to a field of the target's type,
// or returns nil if it can.
func (e *Expression) Fits(target *Schema) error {
	return newFitter(false).fit(e.result, target, "")
}

// FitsLoosely is like Fits, but overlooks the mistakes that kro does: a scalar
// or a list where an object is wanted, and a map where a list is.
func (e *Expression) FitsLoosely(target *Schema) bool {
	return newFitter(true).fit(e.result, target, "") == nil
}
