package findings

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCaretStandsUnderItsCharacter(t *testing.T) {
	line, caret := excerpt(strings.Repeat("a", 500)+"X"+strings.Repeat("b", 500), 501)
	assert.Less(t, len(line), 150)
	assert.Equal(t, "X", line[caret:caret+1])

	line, caret = excerpt("名\t\x1bX", 4)
	assert.Equal(t, "名  X", line, "nothing steers the terminal")
	assert.Equal(t, 4, caret, "a wide character takes two cells")
}

func TestFileURI(t *testing.T) {
	assert.Equal(t, "my%20files/a%231.yaml", fileURI("./my files/a#1.yaml"))
	assert.Equal(t, "file:///tmp/a.yaml", fileURI("/tmp/a.yaml"))
}
