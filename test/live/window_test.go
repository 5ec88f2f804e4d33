package live

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRolloutWaitsForItsWindow(t *testing.T) {
	u := newUser(t)
	tokyo := time.Now().Add(12 * time.Hour).In(time.FixedZone("JST", 9*60*60))
	first := u.edited(app, "# rollout", fmt.Sprintf(`rollout: {windows: [{cron: "0 %d * * *", duration: 1h, timeZone: Asia/Tokyo}]}`, tokyo.Hour()))
	rgd := u.serve(first, "a", "b")
	assert.Contains(t, u.weft(1, "rollout resume {{ns}} --now").Stderr, "no rollout under way")

	u.Apply(u.edited(first, "release: one", "release: two"))
	rest := u.watch("rollout status {{ns}}", tokyo.Format("the next window opens on Mon, 2 Jan 2006 at 15:00 MST"), func() {
		u.Eventually(rgd, `status: {rollout: {state: Waiting, updated: 0, nextWindow: "~:00:00Z"}}`)
		assert.Contains(t, u.weft(0, "rollout resume {{ns}}").Stderr, "resume --now")
		assert.Equal(t, "NS resumed: revision 2 does not wait for a window\n", u.weft(0, "rollout resume {{ns}} --now").Stdout)
	})
	assert.Contains(t, rest, "NS: revision 2 is rolled out")

	u.Apply(u.edited(first, "release: one", "release: three"))
	u.Eventually(rgd, `status: {rollout: {state: Waiting, revision: 3}}`)
	u.Patch(rgd, `spec: {rollout: {windows: [{cron: "* * * * *", duration: 1m}]}}`)
	u.Eventually(rgd, `status: {rollout: {state: Complete, revision: 3, nextWindow: null}}`)
	u.Patch(rgd, `spec: {rollout: {windows: [{cron: "* * * * *", duration: 1m, timeZone: Mars/Olympus}]}}`)
	u.Condition(rgd, "Stalled", "True", `windows\[0\].timeZone`)
}

func TestResumeEndsTheWaitForARestore(t *testing.T) {
	u := newUser(t)
	first := u.edited(app, "# rollout", "rollout: {paused: true}")
	rgd := u.serve(first, "a")
	u.Apply(u.edited(first, "release: one", "release: two"))
	u.Eventually(rgd, `status: {rollout: {state: Paused, revision: 2}}`)
	// This is how the revision looks once it has come from a cluster that had three instances.
	u.Patch(u.Ref("internal.kro.run/v1alpha1", "GraphRevision", "{{ns}}-r00002"), `metadata: {ownerReferences: null, annotations: {internal.weft.kro.run/instances: "3"}}`)
	u.Eventually(rgd, `status: {rollout: {state: Halted}}`)
	assert.Contains(t, u.weft(1, "rollout status {{ns}}").Stdout, "only 1 of 3 are back")
	resumed := u.weft(0, "rollout resume {{ns}}")
	assert.Equal(t, "NS resumed\n", resumed.Stdout+resumed.Stderr)
	u.Eventually(rgd, `status: {rollout: {state: Complete, revision: 2}}`)
}
