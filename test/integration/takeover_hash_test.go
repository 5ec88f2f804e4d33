package integration

import (
	"fmt"
	"strings"
	"testing"

	"example.com/weft/test/internal/harness"
)

func TestTakeoverOfADefinitionWhoseNameIsHashedInLabels(t *testing.T) {
	s := start(t)
	controller := s.ownController()
	k := s.actAsKro(kro010, "set")
	// The fixture's definition gives way to one with a long name, to which its CRD and a revision then belong.
	rgd, revision := s.Get(k.rgd), s.Get(s.revision(3))
	for _, old := range []harness.Ref{k.rgd, s.revision(3)} {
		s.letGo(old)
		s.remove(old)
	}
	long := k.rgd
	long.Name += strings.Repeat("-long", 12)
	s.restore(long, rgd)
	uid, hashed := s.Get(long).GetUID(), "h-"+hexDigest(long.Name, 40)
	s.Patch(s.crd(), fmt.Sprintf(`metadata: {ownerReferences: null, labels: {kro.run/resource-graph-definition-name: %s, kro.run/resource-graph-definition-id: %q}}`, hashed, uid))
	labels, owners := revision.GetLabels(), revision.GetOwnerReferences()
	labels["kro.run/resource-graph-definition-name"], owners[0].Name, owners[0].UID = hashed, long.Name, uid
	revision.SetLabels(labels)
	revision.SetOwnerReferences(owners)
	revision.Object["spec"].(map[string]any)["snapshot"].(map[string]any)["name"] = long.Name
	s.restore(s.revision(3), revision)

	s.Must(controller.Start())
	s.Active(long)
	s.Eventually(k.app, `status: {graph: {revision: 3, resources: [{id: config, state: Ready}]}}`)
}
