package examples

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/weft/test/internal/harness"
)

// stories say what to check once an example's instance is Ready. Every example needs one.
var stories = map[string]func(sandbox){
	"webapp": func(s sandbox) {
		s.eventually("get webapp/checkout -o jsonpath={.status.dbHost},{.status.ready}", `^checkout-db-rw,3$`)
	},
	"simplenetwork": func(s sandbox) {
		s.eventually("get simplenetwork/payments", `NAME +SYNCED +READY .*\npayments +true +True +aws`)
		s.eventually("get subnets.ec2.aws.upbound.io -o jsonpath={..availabilityZone},{..vpcId}", `^ap-southeast-1a,vpc-payments-\w{5}$`)

		s.kubectl("create namespace other")
		s.applyAndWait(`{apiVersion: network.example.org/v1alpha1, kind: SimpleNetwork, metadata: {name: payments, namespace: other},
  spec: {name: Other, size: large, location: us, provider: azure}}`, "-")
		s.eventually("get virtualnetworks -o jsonpath={..location}", `^West US$`)

		s.kubectl("delete simplenetworks --all --all-namespaces")
		require.Empty(s.t, s.kubectl("get vpcs,subnets.ec2.aws.upbound.io,resourcegroups,virtualnetworks,subnets.network.azure.upbound.io -o name"))
	},
	"bucket": func(s sandbox) {
		s.eventually("get configmap/billing-bucket -o jsonpath={.data.ENDPOINT}", `^http://minio`)
		s.eventually("get secret/billing-bucket -o jsonpath={.data.SECRET_ACCESS_KEY}", `^[\w+/]{54}==$`)

		// A finalizer of the test's own makes the wait last as long as the test needs.
		const bucket = "buckets.minio.example.org/invoices"
		s.kubectl("patch " + bucket + ` --type json -p [{"op":"add","path":"/metadata/finalizers/0","value":"example.org/test"}]`)
		s.kubectl("delete servicebucket/invoices --wait=false")
		s.eventually("get "+bucket+" -o jsonpath={.metadata.finalizers}", `^\["example.org/test"\]$`)
		s.eventually("get servicebucket/invoices -o jsonpath={.status.state}", `DELETING`)
		s.kubectl("patch " + bucket + ` --type merge -p {"metadata":{"finalizers":null}}`)
		s.eventually("get servicebuckets -o name", `^$`)

		s.kubectl(`patch -f examples/bucket/settings.yaml -p {"data":{"store":"s3","region":"eu-north-1"}}`)
		s.applyAndWait("", "examples/bucket/instance.yaml")
		s.eventually("get configmap/billing-bucket -o jsonpath={.data.ENDPOINT}", `^https://s3.eu-north-1`)
		s.eventually("get secret/billing-bucket -o jsonpath={.data.ACCESS_KEY_ID}", `^U0lNVUxBVEVE$`)
	},
	"starfighter": func(s sandbox) {
		s.eventually("get sf", `red-five +interceptor +small-7 +True`)
		for _, version := range []string{"v1alpha1", "v1"} {
			s.eventually("get starfighters."+version+".fleet.example.org/red-five -o jsonpath={.status.crew[*].role}", `(?m)^commander gunner$`)
		}
		s.kubectl(`patch starfighters.v1alpha1.fleet.example.org/red-five --type merge -p {"spec":{"pilots":["Ember"]}}`)
		s.eventually("get sf/red-five -o jsonpath={.spec.crew.callSigns[*]},{.status.crew[*].pilot}", `^Ember,Ember$`)
		refusal := harness.Exec(s.t, s.command("", "kubectl", "patch", "sf/red-five", "--type", "merge", "-p", `{"spec":{"class":"freighter"}}`))
		require.Contains(s.t, refusal.Stderr, "Unsupported value")
	},
	"certificate": func(s sandbox) {
		const checksum = `get deployment/portal -o jsonpath={.spec.template.metadata.annotations.tls\.example\.org/checksum}`
		s.eventually(checksum, fmt.Sprintf("^%x$", sha256.Sum256([]byte("simulated for portal.example.org"))))
		s.kubectl(`patch secret/portal-tls -p {"stringData":{"tls.crt":"renewed"}}`)
		s.eventually(checksum, fmt.Sprintf("^%x$", sha256.Sum256([]byte("renewed"))))
	},
	"queues": func(s sandbox) {
		s.kubectl(`patch queueset/shop --type merge -p {"spec":{"queues":[{"name":"emails"}]}}`)
		s.eventually("get queueset/shop -o jsonpath={.status.conditions[*].reason}", `DeletionUnconfirmed`)
		s.kubectl("annotate queueset/shop weft.kro.run/confirm-delete=Queue/shop-orders,Queue/shop-orders-failed")
		s.eventually("get queues -o jsonpath={.items[*].metadata.name}", `^shop-emails$`)
		s.eventually("get configmap/shop-queues -o jsonpath={.data}", `^{"shop-emails":"amqp://broker/shop-emails"}$`)
	},
	"preview": func(s sandbox) {
		// A finalizer of the test's own keeps the database until the test has seen the backup.
		const database = "databases.databases.example.org/pr-1234"
		s.kubectl("patch " + database + ` --type merge -p {"metadata":{"finalizers":["example.org/test"]}}`)
		s.kubectl(`patch preview/pr-1234 --type merge -p {"spec":{"ttl":"1s"}}`)
		s.eventually("get "+database+" -o jsonpath={.metadata.deletionTimestamp}", `^20`)
		s.eventually("get events --field-selector involvedObject.name=pr-1234-last-backup -o jsonpath={..reason}", `Completed`)
		s.kubectl("patch " + database + ` --type merge -p {"metadata":{"finalizers":null}}`)
		s.eventually("get previews -o name", `^$`)
	},
	"backup": func(s sandbox) {
		script := s.kubectl(`get configmap/nightly-script -o jsonpath={.data.backup\.sh}`)
		require.Contains(s.t, script, `file="${dir}/shop-$(date +%F).sql"`)
		harness.Output(s.t, s.command(script, "sh", "-n"))

		s.kubectl("delete backup/nightly")
		s.eventually("get persistentvolumeclaim/nightly-dumps -o jsonpath={.status.phase},{.metadata.deletionTimestamp}", `^Bound,$`)
	},
}

func examples(t *testing.T) []string {
	entries, err := os.ReadDir(filepath.Join(harness.Root(), "examples"))
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		// The fleet needs more clusters, and has a test of its own.
		if entry.Name() != "fleet" && entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func TestExamplesRunInTheSandbox(t *testing.T) {
	s := startSandbox(t, "examples")
	s.kubectl("apply -f examples/bucket/settings.yaml")
	for _, name := range examples(t) {
		s.run(name, func(s sandbox) {
			if story, found := patchStories[name]; found {
				story(s)
				return
			}
			require.Contains(s.t, stories, name)
			dir := "examples/" + name
			s.applyAndWait("", dir+"/rgd.yaml")
			s.applyAndWait("", dir+"/instance.yaml")
			s.requireRenderEqualsApplied(dir)
			s.requireGeneratedIsAccepted(dir)
			s.requireValidLive(dir)
			stories[name](s)
		})
	}
}
