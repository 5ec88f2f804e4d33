// Package integration tests the controller's behaviour against a real API
// server, one file a behaviour. scene_test.go has the shorthand that they share.
package integration

import (
	"context"
	"flag"
	"os"
	"sync"
	"testing"

	"example.com/weft/test/internal/harness"
)

// On cluster nothing but the controller and the test writes, so requests can be counted.
var cluster = &harness.Cluster{SharedController: true}

// collecting also runs the garbage collector and the namespace controller.
var (
	collecting      = &harness.Cluster{SharedController: true, ControllerManager: true}
	startCollecting = sync.OnceValue(func() error { return collecting.Start(context.Background()) })
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so one a core is too few. The command line still wins.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	code := cluster.Run(m)
	collecting.Stop()
	farCluster.Stop()
	os.Exit(code)
}
