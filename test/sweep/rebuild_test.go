package sweep_test

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// manifests are a management cluster's objects as a user keeps them: with no UID, finalizer or status.
type manifests map[string]*unstructured.Unstructured

// lose takes an object out of the management cluster behind the stopped manager's back.
func (m manifests) lose(ctx context.Context, key, apiVersion, kind, namespace, name string) {
	GinkgoHelper()
	management := world.Management.Client
	live := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	Expect(management.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, live)).To(Succeed())
	saved := live.DeepCopy()
	delete(saved.Object, "status")
	delete(saved.Object, "metadata")
	saved.SetNamespace(namespace)
	saved.SetName(name)
	saved.SetLabels(live.GetLabels())
	saved.SetAnnotations(live.GetAnnotations())
	m[key] = saved
	Expect(management.Patch(ctx, live, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))).To(Succeed())
	Expect(management.Delete(ctx, live)).To(Succeed())
}

func (m manifests) apply(ctx context.Context, keys ...string) {
	GinkgoHelper()
	for _, key := range keys {
		Expect(world.Management.Client.Create(ctx, m[key])).To(Succeed())
	}
}

var _ = Describe("A management cluster that is rebuilt from its manifests", Label("rebuild"), func() {
	var (
		s                *Scene
		c                *Cluster
		base, app, rival *Profile
		saved            manifests
		before           []change
	)

	BeforeEach(func(ctx SpecContext) {
		s = world.NewScene(ctx)
		c = s.Cluster(ctx, "a")
		base = s.Profile(ctx, "base", NoSelector, s.Chart(valueChart("base", 1, "base")))
		app = s.Profile(ctx, "app", DependsOn(base), s.Chart(valueChart("tool", 1, "tool")), s.Manifests(ctx, "app", ConfigMapDoc("app", "1")))
		Eventually(app.On(c)).Should(BeProvisioned())
		rival = s.Profile(ctx, "rival", s.Chart(valueChart("tool", 2, "tool")), s.Manifests(ctx, "rival", ConfigMapDoc("app", "2")))
		Eventually(rival.On(c)).Should(HaveReason(v1alpha1.ReasonConflict))
		Eventually(func() []change { before = journal.of(c.Target); return before }).Should(HaveLen(3))

		Expect(world.Manager.Stop()).To(Succeed())
		stopped := time.Now()
		saved = manifests{}
		davit := v1alpha1.GroupVersion.String()
		for key, p := range map[string]*Profile{"base": base, "app": app, "rival": rival} {
			saved.lose(ctx, key, davit, "ClusterProfile", "", p.Name)
			saved.lose(ctx, key+" summary", davit, "ClusterSummary", s.Namespace, v1alpha1.SummaryName(p.ProfileID, c.ID()))
		}
		saved.lose(ctx, "cluster", davit, fleet.ManagedCluster, s.Namespace, c.Name)
		saved.lose(ctx, "kubeconfig", "v1", "Secret", s.Namespace, c.Name+"-kubeconfig")
		saved.lose(ctx, "app source", "v1", "ConfigMap", s.Namespace, "app")
		saved.lose(ctx, "rival source", "v1", "ConfigMap", s.Namespace, "rival")
		c.Proxy.ResetLog()
		// Creation times count in seconds, and no real rebuild is done within one.
		Eventually(time.Now).Should(BeTemporally(">", stopped.Truncate(time.Second).Add(time.Second)))
	})

	expectTakenBack := func(ctx context.Context) {
		GinkgoHelper()
		Eventually(base.On(c)).Should(BeProvisioned())
		Eventually(app.On(c)).Should(Or(BeProvisioned(), HaveReason(v1alpha1.ReasonConflict)))
		Expect(journal.of(c.Target)).To(Equal(before))
		Eventually(app.On(c)).Should(BeProvisioned())
		Eventually(rival.On(c)).Should(And(HaveReason(v1alpha1.ReasonConflict), Mention(app.Name)))
		Expect(c.Proxy.Requests(fleet.Match{Writes: true, Namespace: c.Target})).To(BeEmpty())

		By("removing what it took back, in order")
		rival.Delete(ctx)
		Eventually(rival.Get).Should(BeGone())
		base.Delete(ctx)
		app.Delete(ctx)
		Eventually(base.Get).Should(BeGone())
		Eventually(func() content { return content{}.apply(journal.of(c.Target)...) }).Should(BeEmpty())
		Expect(journal.of(c.Target)[len(before):]).To(HaveExactElements(
			HaveField("String()", HaveSuffix(gone)), HaveField("String()", HaveSuffix(gone)), HaveField("String()", "base=gone")))
		Expect(c.Revisions("tool")()).To(BeZero())
	}

	all := []string{"kubeconfig", "cluster", "app source", "rival source", "rival", "app", "base"}

	DescribeTable("takes its fleet back without a change", func(ctx SpecContext, keys []string) {
		saved.apply(ctx, keys...)
		Expect(world.Manager.Start(ctx)).To(Succeed())
		expectTakenBack(ctx)
	},
		Entry("from what a user wrote", all),
		Entry("from a backup, which has the summaries too", slices.Concat([]string{"rival summary", "app summary", "base summary"}, all)),
	)

	It("does so when the manifests arrive in the worst order", func(ctx SpecContext) {
		Expect(world.Manager.Start(ctx)).To(Succeed())
		saved.apply(ctx, "cluster", "rival", "rival source", "kubeconfig")
		By("waiting until the loser of a conflict has had its chance")
		Eventually(rival.On(c)).Should(Or(BeProvisioned(), Mention(app.Name)))
		Expect(journal.of(c.Target)).To(Equal(before))
		saved.apply(ctx, "app")
		Eventually(app.On(c)).Should(HaveReason(v1alpha1.ReasonPrerequisiteMissing))
		saved.apply(ctx, "base")
		Eventually(app.On(c)).Should(Mention("ConfigMap", s.Namespace+"/app"))
		saved.apply(ctx, "app source")
		expectTakenBack(ctx)
	})
})
