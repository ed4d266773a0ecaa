package integration_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("A prune spares what is still wanted:", func() {
	It("an object that moves from a chart to a manifest, until that drops it too", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		chart := fleet.ConfigMapChart("app", "1.0.0")
		app := s.Profile(ctx, "app", s.Chart(chart.WithTemplate("moved.yaml", configMapIn(a.Target, "moved", "1"))))
		Eventually(app.On(a)).Should(BeProvisioned())
		uid := a.UIDOf("v1", "ConfigMap", "moved")

		app.Edit(ctx, s.Chart(chart.WithVersion("2.0.0")), s.Manifests(ctx, "app", ConfigMapDoc("moved", "2")))
		Eventually(a.ConfigMap("app")).Should(HaveKeyWithValue("version", "2.0.0"))
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(a.ConfigMap("moved")()).To(haveValue("2"))
		Expect(a.UIDOf("v1", "ConfigMap", "moved")).To(Equal(uid))

		app.Edit(ctx, Spec("policyRefs: []"))
		Eventually(a.ConfigMap("moved")).Should(BeGone())
	})

	It("objects that move between a chart and a manifest, as a dry run foretells", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		chart := func(version, holds string) Option {
			return s.Chart(fleet.NewChart("app", version).WithTemplate("a.yaml", configMapIn(a.Target, holds, "1")), func(c *v1alpha1.HelmChart) {
				c.Options = &v1alpha1.HelmOptions{}
				c.Options.UpgradeOptions.TakeOwnership = true
			})
		}
		app := s.Profile(ctx, "app", chart("1.0.0", "left"), s.Manifests(ctx, "old", ConfigMapDoc("right", "1")+ConfigMapDoc("dropped", "1")))
		Eventually(app.On(a)).Should(BeProvisioned())

		app.Edit(ctx, Spec("{syncMode: DryRun, policyRefs: []}"), chart("2.0.0", "right"), s.Manifests(ctx, "new", ConfigMapDoc("left", "1")))
		Eventually(app.On(a)).Should(HaveReason(v1alpha1.ReasonDryRun))
		var deletions []v1alpha1.Change
		Expect(Must(app.On(a)()).Status.DryRun.Changes).To(ContainElement(HaveField("Action", "Delete"), &deletions))
		Expect(deletions).To(ConsistOf(HaveField("Object", HaveSuffix("/dropped"))))

		app.Edit(ctx, Spec("syncMode: Continuous"))
		Eventually(app.On(a)).Should(HaveReason(v1alpha1.ReasonProvisioned))
		Expect(a.DeletedNames("configmaps")).To(Equal([]string{"dropped"}))
	})

	It("an object that moves from Local to Remote on a management cluster that manages itself", func(ctx SpecContext) {
		proxy := s.Management.NewProxy()
		self := s.Cluster(ctx, "self", func(c *fleet.Cluster) { c.Kubeconfig = proxy.Kubeconfig() })
		to := func(where v1alpha1.DeploymentType) Option {
			return func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[0].DeploymentType = where }
		}
		app := s.Profile(ctx, "app", s.Manifests(ctx, "app", configMapIn(s.Namespace, "moved", "1")), to(v1alpha1.DeployLocal))
		Eventually(app.On(self)).Should(BeProvisioned())

		app.Edit(ctx, to(v1alpha1.DeployRemote), s.Manifests(ctx, "fence", configMapIn(s.Namespace, "arrived", "1")))
		Eventually(localConfigMap("arrived")).Should(haveValue("1"))
		Eventually(app.On(self)).Should(BeProvisioned())
		Expect(localConfigMap("moved")()).To(haveValue("1"))

		app.Delete(ctx)
		Eventually(localConfigMap("moved")).Should(BeGone())
	})

	It("the Namespace of a wanted object, even with dataPolicy Delete", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		namespace := fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", a.Target)
		app := s.Profile(ctx, "app", Spec("dataPolicy: Delete"), s.Manifests(ctx, "app", namespace+ConfigMapDoc("inside", "1")))
		Eventually(app.On(a)).Should(BeProvisioned())

		s.Manifests(ctx, "app", ConfigMapDoc("inside", "1"))
		Eventually(app.On(a)).Should(And(BeProvisioned(), HaveField("Status.Retained", ConsistOf("Namespace "+a.Target))))
		Expect(a.DeletedNames("namespaces")).To(BeEmpty())
	})

	It("the CRD of a wanted object, even with dataPolicy Delete", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		app := s.Profile(ctx, "app", Spec("dataPolicy: Delete"), s.Manifests(ctx, "app", widgetCRD()+widgetDoc("w")))
		Eventually(app.On(a)).Should(BeProvisioned())

		s.Manifests(ctx, "app", widgetDoc("w"))
		Eventually(app.On(a)).Should(And(BeProvisioned(), HaveField("Status.Retained", ConsistOf(HavePrefix("CustomResourceDefinition")))))
		Expect(a.DeletedNames("customresourcedefinitions")).To(BeEmpty())
	})
})
