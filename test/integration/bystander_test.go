package integration_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// bystander is someone other than Davit who works in a cluster's Target.
type bystander struct {
	*Cluster
	fences int
}

func newBystander(ctx context.Context) *bystander {
	GinkgoHelper()
	return &bystander{Cluster: s.Cluster(ctx, "a")}
}

func (b *bystander) object(apiVersion, kind, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	obj.SetNamespace(b.Target)
	obj.SetName(name)
	return obj
}

// apply applies manifests, in which Target stands for the cluster's.
func (b *bystander) apply(ctx context.Context, text string) {
	GinkgoHelper()
	Expect(b.Server.Apply(ctx, strings.ReplaceAll(text, Target, b.Target))).To(Succeed())
}

// put applies a ConfigMap.
func (b *bystander) put(ctx context.Context, name, data string) {
	GinkgoHelper()
	b.apply(ctx, b.configMap(name, data))
}

func (b *bystander) configMap(name, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {%s}\n", name, b.Target, data)
}

// deployment is a manifest whose container has the given further fields.
func (b *bystander) deployment(name, container string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  replicas: 2
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: "app:1", %[3]s}]}
`, name, b.Target, container)
}

// job is the manifest of a Job with the given further metadata.
func (b *bystander) job(name, metadata string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: {name: %s, namespace: %s, %s}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}
`, name, b.Target, metadata)
}

// newKind is a CRD whose objects may hold anything, in a group of the scene's own. It returns their apiVersion too.
func (*bystander) newKind(kind string) (crd, apiVersion string) {
	group := s.Name("test.davit.dev")
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]ss}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, strings.ToLower(kind), group, kind), group + "/v1"
}

func (b *bystander) patch(ctx context.Context, apiVersion, kind, name, patch string) {
	GinkgoHelper()
	merge := client.RawPatch(types.MergePatchType, []byte(patch))
	Expect(b.Server.Client.Patch(ctx, b.object(apiVersion, kind, name), merge, client.FieldOwner("bystander"))).To(Succeed())
}

func (b *bystander) delete(ctx context.Context, apiVersion, kind, name string) {
	GinkgoHelper()
	Expect(b.Server.Client.Delete(ctx, b.object(apiVersion, kind, name))).To(Succeed())
}

// field polls one field of an object. It gives nil if either is absent.
func (b *bystander) field(apiVersion, kind, name string, path ...string) func() (any, error) {
	return func() (any, error) {
		obj, err := b.Get(apiVersion, kind, name)()
		if obj == nil {
			return nil, err
		}
		value, _, err := unstructured.NestedFieldNoCopy(obj.Object, path...)
		return value, err
	}
}

// fence adds a source that echoes a ConfigMap, which awaitPass needs.
func (b *bystander) fence(ctx context.Context) Option {
	GinkgoHelper()
	b.put(ctx, "fence", `count: "0"`)
	return s.Manifests(ctx, "fence", b.configMap("echo", `count: "{{ (lookup "v1" "ConfigMap" "`+b.Target+`" "fence").data.count }}"`))
}

// awaitPass returns once a whole pass has seen all that happened before.
// Passes do not overlap, so the second echo shows that the first one's has ended.
func (b *bystander) awaitPass(ctx context.Context) {
	GinkgoHelper()
	for range 2 {
		b.fences++
		b.put(ctx, "fence", fmt.Sprintf(`count: "%d"`, b.fences))
		Eventually(b.ConfigMap("echo")).Should(HaveKeyWithValue("count", strconv.Itoa(b.fences)))
	}
}

// expectRestAcrossRestart restarts the manager, which must check the profile again and write nothing to the cluster.
func (b *bystander) expectRestAcrossRestart(ctx context.Context, p *Profile) {
	GinkgoHelper()
	Eventually(p.On(b.Cluster)).Should(BeProvisioned())
	// A dependent is Provisioned only once the running manager has itself found p to be.
	awaitCheck := func(name string) {
		Eventually(s.Profile(ctx, name, DependsOn(p)).On(b.Cluster)).Should(BeProvisioned())
	}
	awaitCheck("before-restart")
	b.Proxy.ResetLog()
	version := Must(p.On(b.Cluster)()).ResourceVersion

	Expect(s.Manager.Restart(ctx)).To(Succeed())
	awaitCheck("after-restart")
	Consistently(b.Proxy.Writes).Should(BeEmpty())
	Expect(Must(p.On(b.Cluster)()).ResourceVersion).To(Equal(version), "the summary's status was written")
}

// expectUntold fails if a value is in the profile's status, an event or the manager's log.
func (b *bystander) expectUntold(ctx context.Context, p *Profile, values ...string) {
	GinkgoHelper()
	told := fmt.Sprint(Must(p.On(b.Cluster)()).Status, Must(p.Get()), Must(s.EventTexts(ctx)), s.Manager.Log())
	for _, value := range values {
		Expect(told).NotTo(ContainSubstring(value))
	}
}

func (b *bystander) hold(kind, name string) (release func()) {
	release = b.Kubelet.Hold(fleet.Workload{Kind: kind, Namespace: b.Target, Name: name})
	DeferCleanup(release)
	return release
}

func (b *bystander) fail(kind, name string) (release func()) {
	release = b.Kubelet.Fail(fleet.Workload{Kind: kind, Namespace: b.Target, Name: name})
	DeferCleanup(release)
	return release
}

func haveConditionSaying(kind, part string) gomegatypes.GomegaMatcher {
	return HaveStatus(fmt.Sprintf("%s with %q", kind, part), func(status *v1alpha1.ClusterSummaryStatus) bool {
		return slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool { return c.Type == kind && strings.Contains(c.Message, part) })
	})
}
