package controlplane

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

func url(port int) string { return "https://" + net.JoinHostPort(loopback, strconv.Itoa(port)) }

// FreePorts returns n different loopback ports that were free a moment ago.
// They lie below the range that the kernel gives to outgoing connections, so
// that none is taken while its server restarts.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for range 200 {
		port := 20000 + rand.IntN(12000)
		listener, err := net.Listen("tcp", fmt.Sprintf("%s:%d", loopback, port))
		if err != nil {
			continue
		}
		defer listener.Close()
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("found no free port on " + loopback + " from 20000 to 31999")
}

// PortTaken reports whether err shows the log of a server that lost its port to another.
func PortTaken(err error) bool {
	return err != nil && strings.Contains(err.Error(), "address already in use")
}
