package cel

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/containers"
	"github.com/google/cel-go/common/types"
)

// namedTypes are what the result of type() can be compared with.
var namedTypes = []*types.Type{
	types.BoolType, types.BytesType, types.DoubleType, types.IntType, types.UintType, types.StringType, types.NullType,
	types.ListType, types.MapType, types.TypeType, types.OptionalType, types.TimestampType, types.DurationType,
}

// checkTypeName checks a name such as int or google.protobuf.Timestamp. A variable of that name comes first.
func (c *checker) checkTypeName(e ast.Expr) (checked, bool) {
	root := e
	for root.Kind() == ast.SelectKind {
		root = root.AsSelect().Operand()
	}
	if root.Kind() != ast.IdentKind || c.isVariable(root.AsIdent()) {
		return checked{}, false
	}
	name, _ := containers.ToQualifiedName(e)
	// On its own, ${type} or ${list} is more likely meant for a shell, and the message for an unknown name says what to do.
	if strings.TrimSpace(c.piece.Text) == name {
		return checked{}, false
	}
	for _, t := range namedTypes {
		if t.TypeName() == name {
			return checked{node: constantNode{t}, schema: fromDeclared(types.TypeType, nil), root: name}, true
		}
	}
	return checked{}, false
}
