package integration_test

import (
	"fmt"
	"net/http"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/internal/shard"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("Shards", func() {
	start := func(ctx SpecContext, name string) *fleet.Manager {
		GinkgoHelper()
		manager := Must(s.Fleet.StartManager(ctx, s.Management.Config, "--shard="+s.Name(name)))
		DeferCleanup(manager.Kill)
		return manager
	}
	inShard := func(name string) func(*fleet.Cluster) {
		return func(c *fleet.Cluster) { c.Labels[v1alpha1.LabelShard] = s.Name(name) }
	}
	metric := func(ctx SpecContext, manager *fleet.Manager, name string, labels ...string) func() float64 {
		return func() float64 { return Must(manager.Metrics(ctx)).Sum(name, labels...) }
	}
	connected := func(ctx SpecContext, manager *fleet.Manager) func() float64 {
		return metric(ctx, manager, "davit_cluster_connections", "state", "connected")
	}

	It("say when no manager serves them, and hand a cluster over only once its holder has stopped writing", func(ctx SpecContext) {
		a, other := s.Cluster(ctx, "a", inShard("x")), s.Cluster(ctx, "other")
		app := s.Profile(ctx, "app", s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
		Eventually(app.On(other)).Should(BeProvisioned())
		Eventually(app.On(a)).Should(And(HaveReason(v1alpha1.ReasonShardUnserved), Mention("--shard="+s.Name("x"))))
		Expect(a.Proxy.Counts()).To(BeZero())
		Eventually(metric(ctx, s.Manager, "davit_summaries_stalled")).Should(BeEquivalentTo(1))

		x := start(ctx, "x")
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(connected(ctx, x)()).To(BeEquivalentTo(1))
		Expect(metric(ctx, x, "workqueue_adds_total", "name", "profile")()).To(BeZero())

		By("moving the cluster in the middle of an upgrade")
		held := a.Proxy.Inject(fleet.Match{Resource: "configmaps", Writes: true}, fleet.Stall().Times(1))
		app.Edit(ctx, EditChart(Values("message: two")))
		Eventually(held.Hits).Should(Equal(1))
		Expect(x.Signal(syscall.SIGSTOP)).To(Succeed())
		a.Proxy.ResetLog()
		a.Edit(ctx, func(c *fleet.Cluster) { delete(c.Labels, v1alpha1.LabelShard) })
		Consistently(a.Proxy.Counts, "2s").Should(BeZero(), "the holder has not let go")
		Expect(x.Signal(syscall.SIGCONT)).To(Succeed())
		Eventually(a.ConfigMap("app")).Should(HaveKeyWithValue("message", "two"))
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(connected(ctx, x)()).To(BeZero())

		By("moving it back, which writes nothing, and removing the profile there")
		a.Proxy.ResetLog()
		jobs := metric(ctx, x, "davit_pool_jobs_total")
		before := jobs()
		a.Edit(ctx, inShard("x"))
		Eventually(jobs).Should(BeNumerically(">", before))
		Expect(a.Proxy.Writes()).To(BeEmpty())
		app.Delete(ctx)
		Eventually(app.Get).Should(BeGone())
		Expect(a.ConfigMap("app")()).To(BeGone())
		Expect(x.Stop()).To(Succeed())
	})

	It("hold the content of no Secret or ConfigMap but those that they use", func(ctx SpecContext) {
		proxy := s.Management.NewProxy()
		DeferCleanup(proxy.Close)
		live := Must(client.New(proxy.Config, client.Options{}))
		lean := Must(shard.NewCache(live, clock.RealClock{})(s.Management.Config, cache.Options{DefaultTransform: cache.TransformStripManagedFields()}))
		go func() { _ = lean.Start(ctx) }()
		write := func(name, value string) {
			Expect(s.Management.Apply(ctx, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: %s, annotations: {copy: %s}}, stringData: {k: %[3]s}}",
				name, s.Namespace, value))).To(Succeed())
		}
		read := func() (string, error) {
			var secret corev1.Secret
			err := lean.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: "used"}, &secret)
			return string(secret.Data["k"]), err
		}
		write("other", "theirs")
		write("used", "one")
		Eventually(read).Should(Equal("one"))
		Expect(read()).To(Equal("one"))
		Expect(proxy.Requests(fleet.Match{Resource: "secrets"})).To(ConsistOf(HaveField("Name", "used")))
		var held corev1.SecretList
		Expect(lean.List(ctx, &held, client.InNamespace(s.Namespace))).To(Succeed())
		Expect(held.Items).To(And(HaveLen(2), HaveEach(And(HaveField("Data", BeEmpty()), HaveField("Annotations", BeEmpty())))))

		By("never passing off old or missing content for a version that it cannot read")
		refused := proxy.Inject(fleet.Match{Resource: "secrets"}, fleet.Refuse(http.StatusInternalServerError))
		write("used", "two")
		Eventually(func() error { _, err := read(); return err }).Should(MatchError(apierrors.IsInternalError, "IsInternalError"))
		refused.Lift()
		Expect(read()).To(Equal("two"))
	})

	It("keep a Local object that another shard's cluster still uses", func(ctx SpecContext) {
		start(ctx, "x")
		a := s.Cluster(ctx, "a", inShard("x"))
		s.Manifests(ctx, "app", configMapIn(s.Namespace, "shared", "1"))
		app := s.Profile(ctx, "app", Spec("policyRefs: [{kind: ConfigMap, name: app, deploymentType: Local}]"))
		Eventually(app.On(a)).Should(BeProvisioned())
		b := s.Cluster(ctx, "b")
		Eventually(app.On(b)).Should(BeProvisioned())

		a.Edit(ctx, Unselected)
		Eventually(app.On(a)).Should(BeGone())
		Expect(localConfigMap("shared")()).To(haveValue("1"))
		b.Edit(ctx, Unselected)
		Eventually(app.On(b)).Should(BeGone())
		Expect(localConfigMap("shared")()).To(BeGone())
	})

	It("leave no cluster looking protected when their manager is missing", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		s.Profile(ctx, "backup", Spec("backup: {existingLocation: default, namespaces: [shop], volumes: None, schedules: [{name: daily, cron: '0 2 * * *'}]}"))
		protected := func() (*metav1.Condition, error) {
			var config v1alpha1.BackupConfig
			err := s.Management.Client.Get(ctx, backup.ConfigKey(a.ID()), &config)
			return meta.FindStatusCondition(config.Status.Conditions, v1alpha1.ConditionProtected), err
		}
		Eventually(protected).ShouldNot(BeNil())
		a.Edit(ctx, inShard("absent"))
		Eventually(protected).Should(And(HaveField("Status", metav1.ConditionUnknown), HaveField("Reason", v1alpha1.ReasonShardUnserved)))
		Expect(s.Management.Unregister(ctx, a.Cluster)).To(Succeed())
		Eventually(protected).Should(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", "ClusterGone")))
	})

	It("replace a leader that froze, which writes nothing when it wakes", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a", inShard("x"))
		moved := s.Cluster(ctx, "moved", inShard("y"))
		leader, doomed := start(ctx, "x"), start(ctx, "y")
		app := s.Profile(ctx, "app", s.Manifests(ctx, "app", ConfigMapDoc("first", "1")+ConfigMapDoc("second", "1")))
		Eventually(app.On(a)).Should(BeProvisioned())
		Eventually(app.On(moved)).Should(BeProvisioned())
		start(ctx, "x")

		By("freezing the leader between two writes, and killing another shard's only manager")
		doomed.Kill()
		moved.Edit(ctx, inShard("x"))
		frozen := a.Proxy.Inject(fleet.Match{Name: "first", Writes: true}, fleet.After(func() { _ = leader.Signal(syscall.SIGSTOP) }).Times(1))
		s.Manifests(ctx, "app", ConfigMapDoc("first", "2")+ConfigMapDoc("second", "2"))
		Eventually(frozen.Hits).Should(Equal(1))
		Eventually(a.ConfigMap("first")).Should(HaveKeyWithValue("value", "2"))
		s.Manifests(ctx, "app", ConfigMapDoc("first", "3")+ConfigMapDoc("second", "3"))
		for _, c := range []*Cluster{a, moved} {
			Eventually(c.ConfigMap("second")).Should(HaveKeyWithValue("value", "3"))
		}
		dependent := s.Profile(ctx, "dependent", DependsOn(app))
		Eventually(dependent.On(a)).Should(BeProvisioned())

		a.Proxy.ResetLog()
		Expect(leader.Signal(syscall.SIGCONT)).To(Succeed())
		Eventually(leader.Running).Should(BeFalse())
		Expect(a.Proxy.Writes()).To(BeEmpty())
	})
})
