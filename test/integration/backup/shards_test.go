package backup_test

import (
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("A shard", func() {
	It("caches only its own clusters' backups and restores, and restores from another's", func(ctx SpecContext) {
		proxy := s.Management.NewProxy()
		DeferCleanup(proxy.Close)
		name := s.Name("x")
		manager := Must(s.Fleet.StartManager(ctx, proxy.Config, "--shard="+name))
		DeferCleanup(manager.Kill)
		inShard := func(c *fleet.Cluster) { c.Labels[v1alpha1.LabelShard] = name }
		beInShard := HaveField("Labels", HaveKeyWithValue(v1alpha1.LabelShard, name))
		guarded := func() float64 { return Must(manager.Metrics(ctx)).Sum("davit_backup_protected") }

		By("taking over a protected cluster, and letting go of its BackupConfig once it is gone")
		source, _ := protect(ctx)
		Expect(guarded()).To(BeZero())
		source.Edit(ctx, inShard)
		Eventually(guarded).Should(BeEquivalentTo(1))
		Expect(configOf(source)()).To(beInShard)
		destroy(ctx, source)
		Eventually(configOf(source)).ShouldNot(beInShard)
		Eventually(guarded).Should(BeZero())

		By("holding a profile for a restore that was asked for before its target existed")
		app := s.Profile(ctx, "app", s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
		restore := startRestore(ctx, "back", "shop-2", v1alpha1.ClusterRestoreSpec{
			Source: v1alpha1.RestoreSource{BackupConfig: backup.ConfigName(source.ID())}, BackupName: statusOf(source).LastVerified.Name,
		})
		Eventually(restore).Should(beStoppedBy("ClusterGone", "shop-2"))
		target := s.Cluster(ctx, "shop-2", inShard)
		Eventually(app.On(target)).Should(HaveReason("RestoreInProgress"))
		Expect(target.ConfigMap("app")()).To(BeGone())

		installVelero(ctx, target)
		veleroOf(target).HurrySync(ctx, 2)
		Eventually(restore).Should(And(beRestored(), beInShard))
		Expect(valueOf(target, source.Target, "settings")()).To(Equal("kept"))
		Eventually(app.On(target)).Should(BeProvisioned())
		Eventually(guarded).Should(BeEquivalentTo(1))

		By("having asked for no other cluster's objects across the fleet")
		for _, resource := range []string{"managedclusters", "clustersummaries", "backupconfigs", "clusterrestores"} {
			var selectors []string
			for _, request := range proxy.Requests(fleet.Match{Resource: resource, Verbs: []string{"list", "watch"}}) {
				if request.Namespace == "" {
					selectors = append(selectors, Must(url.ParseQuery(request.Query)).Get("labelSelector"))
				}
			}
			Expect(selectors).To(HaveEach(v1alpha1.LabelShard+"="+name), resource)
		}
		target.Edit(ctx, func(c *fleet.Cluster) { delete(c.Labels, v1alpha1.LabelShard) })
		Eventually(restore).ShouldNot(beInShard)
		Eventually(guarded).Should(BeZero())
	})
})
