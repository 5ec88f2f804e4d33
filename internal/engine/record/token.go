package record

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"example.com/weft/internal/engine/apply"
)

// An owner's status lists a Token for each child. Labels and annotations can be
// stripped from a child, but its uid stays, and only the controller writes the status.

const (
	nameLength = 6
	uidLength  = 8
)

// Token stands for one child: its NameHash, then its UIDHash.
type Token string

// NewToken returns the token of an object. cluster is empty for the owner's own.
func NewToken(cluster, namespace, name string, uid types.UID) Token {
	return Token(NameHash(cluster, namespace, name) + UIDHash(uid))
}

// NameHash stands for an object's name among those of one resource.
func NameHash(cluster, namespace, name string) string {
	return apply.Digest(cluster + "/" + namespace + "/" + name)[:nameLength]
}

// UIDHash stands for a uid.
func UIDHash(uid types.UID) string { return apply.Digest(string(uid))[:uidLength] }

// Name returns the token's NameHash.
func (t Token) Name() string { return string(t[:nameLength]) }

// UID returns the token's UIDHash.
func (t Token) UID() string { return string(t[nameLength:]) }

// Tokens splits what Join wrote.
func Tokens(text string) (tokens []Token) {
	for ; len(text) >= nameLength+uidLength; text = text[nameLength+uidLength:] {
		tokens = append(tokens, Token(text[:nameLength+uidLength]))
	}
	return tokens
}

// HasName reports whether what Join wrote has a token with a NameHash.
func HasName(text, nameHash string) bool {
	return slices.ContainsFunc(Tokens(text), func(token Token) bool { return token.Name() == nameHash })
}

// Join writes tokens as the field uids has them. The same tokens give the same text.
func Join(tokens []Token) string {
	var text []byte
	for _, token := range slices.Compact(slices.Sorted(slices.Values(tokens))) {
		text = append(text, token...)
	}
	return string(text)
}
