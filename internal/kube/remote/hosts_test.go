package remote

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These cases only call the judgement. None opens a connection.
func TestHosts(t *testing.T) {
	for _, c := range []struct {
		allowed, host, address string
		want                   error
	}{
		{"", "a.example", "192.0.2.1", nil},
		{"", "localhost", "127.0.0.1", nil},
		{"", "a.example", "169.254.1.1", errLinkLocal},
		{"", "a.example", "::ffff:169.254.1.1", errLinkLocal},
		{"", "a.example", "64:ff9b::a9fe:101", errLinkLocal},
		{"", "a.example", "fe80::1%eth0", errLinkLocal},
		{"", "a.example", "fd00:ec2::1%eth0", errLinkLocal},
		{"a.example 169.254.0.0/16", "a.example", "169.254.1.1", errLinkLocal},
		{"A.example", "a.EXAMPLE.", "192.0.2.1", nil},
		{"a.example", "ba.example", "192.0.2.1", errNotAllowed},
		{"*.a.example", "x.y.a.example", "192.0.2.1", nil},
		{"*.a.example", "a.example", "192.0.2.1", errNotAllowed},
		{"*.a.example", "xa.example", "192.0.2.1", errNotAllowed},
		{"*.0.2.1", "192.0.2.1", "192.0.2.1", errNotAllowed},
		{"192.0.2.0/24", "a.example", "::ffff:192.0.2.9", nil},
		{"192.0.2.0/24", "a.example", "198.51.100.1", errNotAllowed},
		{"192.0.2.1 2001:db8::1", "2001:db8::1", "2001:db8::1", nil},
		{"192.0.2.1", "192.0.2.2", "192.0.2.2", errNotAllowed},
	} {
		hosts, err := ParseHosts(strings.Fields(c.allowed))
		require.NoError(t, err)
		assert.Equal(t, c.want, hosts.check(c.host, netip.MustParseAddr(c.address)), "%+v", c)
		if c.want == nil {
			assert.NoError(t, hosts.checkName(c.host), "%+v", c)
		}
	}
}

func TestMistakesInHosts(t *testing.T) {
	for _, entry := range []string{"", "*", "https://a.example", "a.example:6443", "a.*.example", "192.0.2.0/33"} {
		_, err := ParseHosts([]string{entry})
		assert.ErrorContains(t, err, "is not a host name", entry)
	}
}
