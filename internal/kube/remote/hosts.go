package remote

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Hosts says where connections may go. The zero value allows all but link-local addresses.
type Hosts struct {
	// names has host names, and suffixes that start with "*.".
	names    []string
	networks []netip.Prefix
}

var (
	errLinkLocal  = errors.New("its server is at a link-local address, to which Weft never connects")
	errNotAllowed = errors.New("its server is not among the controller's --allowed-cluster-hosts; ask an administrator to add it")
)

// ParseHosts reads a list of host names, *.SUFFIX patterns, addresses and CIDR ranges.
func ParseHosts(entries []string) (Hosts, error) {
	var hosts Hosts
	for _, entry := range entries {
		entry = canonical(strings.TrimSpace(entry))
		if address, err := netip.ParseAddr(entry); err == nil {
			hosts.networks = append(hosts.networks, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
		} else if network, err := netip.ParsePrefix(entry); err == nil {
			hosts.networks = append(hosts.networks, network)
		} else if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(entry, "*."))) == 0 {
			hosts.names = append(hosts.names, entry)
		} else {
			return Hosts{}, fmt.Errorf("%q is not a host name, *.SUFFIX, address or CIDR range; give it without a scheme or a port", entry)
		}
	}
	return hosts, nil
}

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

func (h Hosts) allowsName(host string) bool {
	host = canonical(host)
	_, notAnAddress := netip.ParseAddr(host)
	return len(h.names)+len(h.networks) == 0 || notAnAddress != nil && slices.ContainsFunc(h.names, func(name string) bool {
		suffix, isPattern := strings.CutPrefix(name, "*")
		return host == name || isPattern && strings.HasSuffix(host, suffix)
	})
}

// checkName refuses a host that no address could make acceptable, which saves looking it up.
func (h Hosts) checkName(host string) error {
	if len(h.networks) == 0 && !h.allowsName(host) {
		return errNotAllowed
	}
	return nil
}

// check judges the address that a host has resolved to. Judging the name alone would leave the choice to whoever runs its DNS.
func (h Hosts) check(host string, address netip.Addr) error {
	address = address.Unmap().WithZone("")
	switch {
	case isLinkLocal(address):
		return errLinkLocal
	case h.allowsName(host), slices.ContainsFunc(h.networks, func(network netip.Prefix) bool { return network.Contains(address) }):
		return nil
	default:
		return errNotAllowed
	}
}

// Clouds hand out a machine's credentials at link-local addresses. These ranges serve that same purpose.
var likeLinkLocal = []netip.Prefix{
	netip.MustParsePrefix("64:ff9b::169.254.0.0/112"), // link-local IPv4 through NAT64
	netip.MustParsePrefix("fd00:ec2::/32"),            // AWS over IPv6
	netip.MustParsePrefix("fd20:ce::254/128"),         // Google Cloud over IPv6
	netip.MustParsePrefix("100.100.100.200/32"),       // Alibaba Cloud
}

func isLinkLocal(address netip.Addr) bool {
	return address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() ||
		slices.ContainsFunc(likeLinkLocal, func(network netip.Prefix) bool { return network.Contains(address) })
}
