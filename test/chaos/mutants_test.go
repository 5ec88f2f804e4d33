package chaos

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// All mutants are compiled into one program, through an overlay. This variable switches one of them on.
const mutantVariable = "WEFT_MUTANT"

// mutant is a bug, and the invariant that it must violate.
type mutant struct {
	name, invariant string
	// In the file, which is under internal, new replaces old. MUTATED is true while the mutant is switched on.
	file, old, new string
	// focus has the moves that bring the bug out.
	focus []string
}

var mutants = []mutant{
	{"never wait for a dependency", "order", "engine/walk.go", "child.Hold = child.Hold &&", "child.Hold = child.Hold && !MUTATED &&", nil},
	{"ignore Orphan", "deletions", "engine/remove.go", "if !m.Deleting && (r.releaseAll", "if !MUTATED && !m.Deleting && (r.releaseAll", []string{"delete"}},
	{"drop the finalizer early", "leaks", "engine/finalize.go", "if len(leftovers) > 0 {", "if len(leftovers) > 0 && !MUTATED {", []string{"delete"}},
	{"never retry", "convergence", "controller/owners/pass.go", "err := errors.Join(unstored, failure)", "err := errors.Join(unstored, failure); if MUTATED { return nil }", nil},
	{"leave a shared field", "readiness", "engine/refused.go", "manifest := w.want.UpdateOf(state)",
		"manifest := w.want.UpdateOf(state); if MUTATED { return w.send(ctx, manifest, \"update\") }", []string{"share a field"}},
	{"move all at once", "maxInFlight", "controller/rollout/plan.go", "- int(all.InFlight)", "- int(all.InFlight) + map[bool]int{true: 100}[MUTATED]", []string{"roll out"}},
	{"prune data unasked", "consent", "engine/prune.go", "needsConsent := ", "needsConsent := !MUTATED && ", []string{"new shape"}},
	{"forget that a hook has run", "hooks", "engine/hooks.go", "r.HooksDone = true", "r.HooksDone = !MUTATED", []string{"delete"}},
	{"never take a patch back", "patches", "engine/apply/patch.go", "Manager: manager, Status: status,", "Manager: manager + map[bool]string{true: \"x\"}[MUTATED], Status: status,", []string{"delete"}},
}

// TestMutantsApply keeps the mutants in step with the source, without building them.
func TestMutantsApply(t *testing.T) {
	mutatedSources(t)
	for _, m := range mutants {
		require.Contains(t, invariants, m.invariant, m.name)
	}
}

func TestMutants(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	program := buildMutants(t)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			// A seed does not fix the timing, so a short storm may miss a bug.
			const attempts = 3
			var found violations
			for n := uint64(0); len(found) == 0 && n < attempts; n++ {
				t.Run(fmt.Sprint("seed=", *seed+n), func(t *testing.T) { found = m.try(t, program, *seed+n) })
			}
			require.NotEmpty(t, found, "%q did not notice", m.invariant)
			t.Logf("%d violations of %q; the first: %s", len(found), m.invariant, found[0].Text)
		})
	}
}

func (m mutant) try(t *testing.T, program string, seed uint64) violations {
	trial := &trial{T: t, seed: seed, instances: 16, steps: 60, focus: m.focus, mutant: m.name, program: program, counts: counts{}}
	if m.invariant != "convergence" {
		// The trial ends before it has settled, so what is wrong only at its end proves nothing.
		return slices.DeleteFunc(invariants[m.invariant](trial.run()), func(v violation) bool { return v.At == 0 })
	}
	// This bug must be found by the last phase alone, so there is no storm. And only silence shows that an App is stuck, and not slow.
	trial.steps, trial.patience = 0, 20*time.Second
	h := trial.run()
	if len(trial.env.Controller.Proxy.Requests(harness.Work, harness.Since(h.End.Add(-silence)))) > 0 || trial.counts[lastEdits] == 0 {
		return nil
	}
	return checkConvergence(h)
}

// mutatedSources returns the text of each file that has mutants, by its path.
func mutatedSources(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, m := range mutants {
		path := filepath.Join(harness.Root(), "internal", m.file)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			sources[path] = strings.Replace(string(source), "\nimport ", "\nimport mutantos \"os\"\nimport ", 1)
		}
		require.Equal(t, 1, strings.Count(sources[path], m.old), "%s has changed; bring the mutant %q up to date", m.file, m.name)
		isOn := fmt.Sprintf("(mutantos.Getenv(%q) == %q)", mutantVariable, m.name)
		sources[path] = strings.Replace(sources[path], m.old, strings.ReplaceAll(m.new, "MUTATED", isOn), 1)
	}
	return sources
}

func buildMutants(t *testing.T) (program string) {
	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range mutatedSources(t) {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], []byte(source), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "weft")
	text, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, text, 0o600))
	build := exec.Command("go", "build", "-overlay", overlay, "-ldflags=-s -w", "-o", program, "./cmd/weft")
	build.Dir = harness.Root()
	harness.Output(t, build)
	return program
}
