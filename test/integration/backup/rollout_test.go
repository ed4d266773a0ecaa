package backup_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/api/v1alpha1"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("An edit to spec.backup", func() {
	// With no Velero the summary that takes the one place in maxUpdate is never Provisioned, and keeps it.
	var (
		clusters []*Cluster
		profile  *Profile
	)
	configs := func() (all []*v1alpha1.BackupConfig) {
		for _, c := range clusters {
			all = append(all, Must(configOf(c)()))
		}
		return slices.DeleteFunc(all, func(config *v1alpha1.BackupConfig) bool { return config == nil })
	}
	summaries := func() []*v1alpha1.ClusterSummary {
		return []*v1alpha1.ClusterSummary{Must(profile.On(clusters[0])()), Must(profile.On(clusters[1])())}
	}
	BeforeEach(func(ctx SpecContext) {
		clusters = []*Cluster{s.Cluster(ctx, "a"), s.Cluster(ctx, "b")}
		profile = s.Profile(ctx, "backup", backUp("shop"), Spec("maxUpdate: 1"))
		Eventually(configs).Should(HaveLen(2))
	})

	It("that takes it out waits for gated profiles and for maxUpdate, and each cluster says so", func(ctx SpecContext) {
		profile.Edit(ctx, Spec("syncMode: DryRun"), func(spec *v1alpha1.ProfileSpec) { spec.Backup = nil })
		Eventually(summaries).Should(HaveEach(HaveReason(v1alpha1.ReasonDryRun)))
		Expect(summaries()).To(HaveEach(HaveField("Status.DryRun.Changes", ConsistOf(And(HaveField("Action", "Delete"), HaveField("Object", HavePrefix("BackupConfig ")))))))

		gated := s.Profile(ctx, "gated", Spec("backupBefore: [Upgrade]"))
		for _, c := range clusters {
			Eventually(gated.On(c)).Should(BeProvisioned())
		}
		unhealthy := Spec(`validateHealths: [{name: never, featureID: Resources, version: v1, kind: Nothing}]`)
		profile.Edit(ctx, unhealthy, Spec("syncMode: Continuous"))
		Eventually(summaries).Should(HaveEach(And(HaveReason("BackupConfigNeeded"), Mention(gated.Name))))
		Expect(configs()).To(HaveLen(2))

		gated.Delete(ctx)
		Eventually(summaries).Should(ConsistOf(Mention("never"), HaveReason(v1alpha1.ReasonRolloutPending)))
		Expect(configs()).To(ConsistOf(HaveField("Spec.Withdraw", false)))
		Eventually(s.EventTexts).WithContext(ctx).Should(ContainElement(HavePrefix("BackupsStopped: ")))

		profile.Edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.ValidateHealths = nil })
		Eventually(summaries).Should(HaveEach(BeProvisioned()))
		Expect(configs()).To(BeEmpty())
	})

	It("that takes it out does not let the profile's deletion past a gated one", func(ctx SpecContext) {
		gated := s.Profile(ctx, "gated", Spec("backupBefore: [Undeploy]"))
		for _, c := range clusters {
			Eventually(gated.On(c)).Should(BeProvisioned())
		}
		profile.Edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.Backup = nil })
		Eventually(summaries).Should(HaveEach(HaveReason("BackupConfigNeeded")))
		profile.Delete(ctx)
		Eventually(summaries).Should(HaveEach(And(HaveReason(v1alpha1.ReasonDependentsRemain), BeBlockedBy(gated))))
		Expect(configs()).To(HaveEach(HaveField("Spec.Withdraw", false)))
	})

	It("keeps to maxUpdate while a template is broken, and when it mends that", func(ctx SpecContext) {
		profile.Edit(ctx, with(func(b *v1alpha1.Backup) { b.Storage.Bucket = `{{ fail "slip" }}` }))
		Eventually(configs).Should(HaveEach(HaveField("Spec.Unresolved", ContainSubstring("slip"))))
		oneChanged := func(field string, value any) {
			GinkgoHelper()
			Eventually(configs).Should(ContainElement(HaveField(field, value)))
			Eventually(summaries).Should(ContainElement(HaveReason(v1alpha1.ReasonRolloutPending)))
			Expect(configs()).To(ContainElement(Not(HaveField(field, value))))
		}
		profile.Edit(ctx, with(func(b *v1alpha1.Backup) { b.Namespaces = []string{"other"} }))
		oneChanged("Spec.Namespaces", []string{"other"})
		profile.Edit(ctx, with(func(b *v1alpha1.Backup) { b.Storage.Bucket = "elsewhere" }))
		oneChanged("Spec.Storage.Bucket", "elsewhere")
	})
})
