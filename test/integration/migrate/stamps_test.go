package migrate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// waitingFor is the template of the ConfigMap "settings", which needs the named ConfigMap.
func waitingFor(c *Cluster, input string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: " + c.Target + "}\ndata:\n" +
		`  value: {{ lookup "v1" "ConfigMap" "` + c.Target + `" "` + input + `" | dig "metadata" "name" "" | required "no input yet" }}`
}

var _ = Describe("The first stamp", func() {
	DescribeTable("is not settled while a template that waits may be about what the cluster has", func(ctx SpecContext, withChart bool) {
		c := s.Cluster(ctx, "a")
		put(ctx, c, "settings", "", "")
		options := []Option{s.Manifests(ctx, "settings", waitingFor(c, "input")), steps(job(1), job(2))}
		if withChart {
			options = append(options, app("1.0.0"))
		}
		shop := s.Profile(ctx, "app", options...)
		Eventually(shop.On(c)).Should(HaveReason(v1alpha1.ReasonValueRequired))
		Expect(statusOf(shop, c).Migration.CurrentVersion).To(BeNil())
		if withChart {
			Eventually(c.ConfigMap("app")).Should(haveVersion("1.0.0"))
		} else {
			Expect(c.Proxy.Writes()).To(BeEmpty())
		}

		shop.Edit(ctx, steps(job(1), job(2), job(3)))
		Eventually(shop.On(c)).Should(And(HaveReason(v1alpha1.ReasonValueRequired), HaveField("Status.Migration.WantedVersion", int64(3))))
		Expect(started(c)).To(BeZero())

		put(ctx, c, "input", "", "")
		Eventually(shop.On(c)).Should(And(BeProvisioned(), beAt(3, 3, "")))
		Expect(finished(c)).To(Equal([]string{"step1", "step2", "step3"}))
	},
		Entry("alone", false),
		Entry("beside a chart", true),
	)

	It("is the newest on a fresh cluster where the profile's own chart answers the template", func(ctx SpecContext) {
		c := s.Cluster(ctx, "a")
		shop := install(ctx, c, s.Manifests(ctx, "settings", waitingFor(c, "app")), steps(job(1)))
		Expect(shop.On(c)()).To(beAt(1, 1, ""))
		Expect(started(c)).To(BeZero())
	})
})

var _ = Describe("A restore", func() {
	It("lowers the stamps only of the profiles whose namespaces it brings back", func(ctx SpecContext) {
		c := s.Cluster(ctx, "shop")
		Expect(store.CreateBucket(s.Namespace)).To(Succeed())
		prepareVelero(ctx, c)
		Expect(c.Server.InstallVelero(ctx, veleroNamespace())).To(Succeed())
		namespaces := []string{s.Name("chosen"), s.Name("passed-over"), s.Name("never-backed-up")}
		// The Jobs name no namespace, so that only a profile's content says where it is.
		anywhere := func(version int64) v1alpha1.Migration {
			step := job(version)
			step.Job.Raw = []byte(`{"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "migrate", "image": "migrate"}]}}}}`)
			return step
		}
		var profiles []*Profile
		for _, namespace := range namespaces {
			chart := s.Chart(fleet.ConfigMapChart("app", "1.0.0"), func(chart *v1alpha1.HelmChart) { chart.ReleaseNamespace = namespace })
			profiles = append(profiles, s.Profile(ctx, namespace, chart, steps(anywhere(1))))
		}
		allAt := func(version int64) {
			GinkgoHelper()
			for _, profile := range profiles {
				Eventually(profile.On(c)).Should(And(BeProvisioned(), beAt(version, version, "")))
			}
		}
		allAt(1)
		s.Profile(ctx, "backup", backUp(s.Namespace, namespaces[:2]...))
		hurrySync(ctx, c, 1)
		Eventually(lastVerified(c)).ShouldNot(BeEmpty())
		for _, profile := range profiles {
			profile.Edit(ctx, steps(anywhere(1), anywhere(2)))
		}
		allAt(2)
		// Paused profiles leave their stamps as the restore sets them.
		for _, profile := range profiles {
			s.SetAnnotation(ctx, Must(profile.Get()), v1alpha1.AnnotationPaused, new("true"))
			Eventually(profile.On(c)).Should(HaveField("Spec.Paused", true))
		}
		stamps := func() (versions []string) {
			for _, profile := range profiles {
				versions = append(versions, Must(stampOf(profile, c)()))
			}
			return versions
		}

		status := restoreInPlace(ctx, c, "one", Must(lastVerified(c)()), namespaces[0])
		Expect(stamps()).To(Equal([]string{"1", "2", "2"}))
		Expect(status.Waves[len(status.Waves)-1].Message).To(And(ContainSubstring(profiles[1].Name), Not(ContainSubstring(profiles[0].Name))))
		restoreInPlace(ctx, c, "all", Must(lastVerified(c)()))
		Expect(stamps()).To(Equal([]string{"1", "1", "2"}))
	})
})
