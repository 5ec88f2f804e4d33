// Package chaos changes instances, Graphs and their definition at random, and
// meddles with their children, while it kills the controller and the API server,
// and fails, delays and cuts their traffic. When that storm has settled, a last
// phase without kills edits or deletes each instance and fails one of its writes.
// Then it reads back every version of every object that was stored, and checks
// the invariants, one in each check_*_test.go, against those and the recorded
// requests. remote_test.go does the like to a second cluster.
//
//	go test ./test/chaos                                    one short trial of each
//	go test ./test/chaos -v -args -seed 7                   the same with other choices
//	go test ./test/chaos -v -timeout 60m -args -long        2,000 faults, 100 kills, and the mutants
//
// A mutant is a bug that is put into the engine on purpose, to show that a check can fail.
//
// A seed fixes the faults' schedule and the driver's dice, but not how the
// processes interleave, so a failure may need a few runs to come back.
package chaos
