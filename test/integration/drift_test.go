package integration_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("Drift", func() {
	var b *bystander
	BeforeEach(func(ctx SpecContext) { b = newBystander(ctx) })

	repairing := Spec("syncMode: ContinuousWithDriftDetection")
	chartOf := func(version, text string) Option {
		return s.Chart(fleet.NewChart("app", version).WithTemplate("all.yaml", text))
	}
	edit := func(ctx context.Context, name string) {
		GinkgoHelper()
		b.patch(ctx, "v1", "ConfigMap", name, `{"data": {"value": "edited"}}`)
	}
	deploy := func(ctx context.Context, options ...Option) *Profile {
		GinkgoHelper()
		app := s.Profile(ctx, "app", options...)
		Eventually(app.On(b.Cluster)).Should(BeProvisioned())
		return app
	}

	DescribeTableSubtree("of", func(content func(ctx context.Context, text string) Option) {
		It("is repaired after an edit or a deletion, with no revision, and others' fields stay", func(ctx SpecContext) {
			service := "---\napiVersion: v1\nkind: Service\nmetadata: {name: web, namespace: " + b.Target + "}\nspec: {clusterIP: None, ports: [{name: http, port: 80}]}\n"
			secret := "---\napiVersion: v1\nkind: Secret\nmetadata: {name: key, namespace: " + b.Target + "}\nstringData: {key: original-key}\n"
			app := deploy(ctx, repairing, content(ctx, b.configMap("config", "value: wanted")+b.deployment("web", "")+service+secret))
			revisions := Must(b.Revisions("app")())

			b.patch(ctx, "v1", "ConfigMap", "config", `{"data": {"value": "edited", "foreign": "kept"}}`)
			Eventually(b.ConfigMap("config")).Should(Equal(map[string]string{"value": "wanted", "foreign": "kept"}))
			b.patch(ctx, "v1", "Service", "web", `{"spec": {"ports": [{"name": "http", "port": 81}]}}`)
			Eventually(b.field("v1", "Service", "web", "spec", "ports")).Should(ConsistOf(HaveKeyWithValue("port", BeEquivalentTo(80))))
			b.patch(ctx, "v1", "Secret", "key", `{"data": {"key": null}}`)
			Eventually(b.field("v1", "Secret", "key", "data", "key")).Should(Equal("b3JpZ2luYWwta2V5"))
			b.delete(ctx, "apps/v1", "Deployment", "web")
			Eventually(b.Get("apps/v1", "Deployment", "web")).ShouldNot(BeGone())

			Eventually(ctx, s.EventTexts).Should(ContainElement(HavePrefix("DriftRepaired: Repaired ConfigMap")))
			Expect(b.Revisions("app")()).To(Equal(revisions))
			b.expectUntold(ctx, app, "original-key", "b3JpZ2luYWwta2V5")

			app.Delete(ctx)
			Eventually(app.Get).Should(BeGone())
			Expect(b.Get("apps/v1", "Deployment", "web")()).To(BeGone(), "what was made again is still the profile's")
		})

		It("leaves alone a sidecar, excluded fields, an ignored object, and values that the server respells", func(ctx SpecContext) {
			ignored := strings.Replace(b.configMap("ignored", "value: wanted"), "name:", `annotations: {davit.dev/ignore-drift: ""}, name:`, 1)
			app := deploy(ctx, repairing, b.fence(ctx), Spec(`driftExclusions: [{paths: [/spec/replicas], target: {kind: Deployment}}]`),
				content(ctx, b.deployment("web", "resources: {limits: {cpu: 0.5}}, stdin: false")+ignored))
			containers := b.field("apps/v1", "Deployment", "web", "spec", "template", "spec", "containers")
			b.Proxy.ResetLog()

			edit(ctx, "ignored")
			b.apply(ctx, "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: "+Target+"}\n"+
				"spec: {replicas: 5, template: {spec: {containers: [{name: sidecar, image: proxy}]}}}")
			b.awaitPass(ctx)
			Expect(b.Proxy.Requests(fleet.Match{Resource: "deployments", Writes: true})).To(BeEmpty())
			Expect(b.ConfigMap("ignored")()).To(HaveKeyWithValue("value", "edited"))

			b.patch(ctx, "apps/v1", "Deployment", "web", `{"spec": {"template": {"spec": {"containers":
				[{"name": "main", "image": "app:edited"}, {"name": "sidecar", "image": "proxy"}]}}}}`)
			Eventually(containers).Should(ConsistOf(HaveKeyWithValue("image", "app:1"), HaveKeyWithValue("image", "proxy")))
			Expect(b.field("apps/v1", "Deployment", "web", "spec", "replicas")()).To(BeEquivalentTo(5))

			app.Edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.DriftExclusions = nil })
			Eventually(b.field("apps/v1", "Deployment", "web", "spec", "replicas")).Should(BeEquivalentTo(2))
		})

		It("is repaired to what was deployed while a change waits", func(ctx SpecContext) {
			app := deploy(ctx, repairing, content(ctx, b.configMap("config", "value: wanted")))
			app.Edit(ctx, Spec(`preDeployChecks: [{name: never, featureID: Kustomize, version: v1, kind: Pod, namespace: `+b.Target+`}]`),
				func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs = nil },
				func(spec *v1alpha1.ProfileSpec) {
					spec.Patches = []v1alpha1.Patch{{Patch: b.configMap("config", "value: next")}}
				},
				content(ctx, b.configMap("config", "value: wanted")))
			Eventually(app.On(b.Cluster)).Should(Mention("preDeployChecks"))
			edit(ctx, "config")
			Eventually(b.ConfigMap("config")).Should(HaveKeyWithValue("value", "wanted"))

			By("and while it is broken")
			app.Edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.Patches[0].Patch = `{{ fail "broken" }}` })
			Eventually(app.On(b.Cluster)).Should(HavePhase(v1alpha1.PhaseFailed))
			b.delete(ctx, "v1", "ConfigMap", "config")
			Eventually(b.ConfigMap("config")).Should(HaveKeyWithValue("value", "wanted"))
		})
	},
		Entry("manifests", func(ctx context.Context, text string) Option { return s.Manifests(ctx, "app", text) }),
		Entry("a release", func(_ context.Context, text string) Option { return chartOf("1.0.0", text) }),
	)

	It("runs no hook, and a later upgrade still removes the fields that it drops", func(ctx SpecContext) {
		hook := b.job("hook", `annotations: {helm.sh/hook: "pre-install,pre-upgrade,post-upgrade"}`)
		app := deploy(ctx, repairing, chartOf("1.0.0", hook+b.configMap("config", "value: wanted, dropped: soon")))
		b.Proxy.ResetLog()
		edit(ctx, "config")
		Eventually(b.ConfigMap("config")).Should(HaveKeyWithValue("value", "wanted"))
		Expect(b.Proxy.Writes()).To(HaveEach(HaveField("Name", "config")))

		app.Edit(ctx, chartOf("2.0.0", b.configMap("config", "value: next")))
		Eventually(b.ConfigMap("config")).Should(Equal(map[string]string{"value": "next"}))
		edit(ctx, "config")
		Eventually(b.ConfigMap("config")).Should(Equal(map[string]string{"value": "next"}))
	})

	It("is repaired in a chart that Helm accepts and an apply does not", func(ctx SpecContext) {
		deploy(ctx, repairing, chartOf("1.0.0", b.deployment("web", `env: [{name: A, value: "1"}, {name: A, value: "2"}], resources: {limits: {cpu: 0.5}}`)))
		b.patch(ctx, "apps/v1", "Deployment", "web", `{"spec": {"replicas": 5}}`)
		Eventually(b.field("apps/v1", "Deployment", "web", "spec", "replicas")).Should(BeEquivalentTo(2))
		b.delete(ctx, "apps/v1", "Deployment", "web")
		Eventually(b.Get("apps/v1", "Deployment", "web")).ShouldNot(BeGone())
	})

	It("leaves random output at rest, brings it back as it was, and writes nothing after a restart", func(ctx SpecContext) {
		random := `value: "{{ randAlphaNum 12 }}"`
		app := deploy(ctx, repairing, Spec("{wait: true, reloader: true}"), s.Manifests(ctx, "raw", b.configMap("raw", random)),
			chartOf("1.0.0", b.configMap("helm", random)+b.deployment("web", "resources: {limits: {cpu: 0.5}}, envFrom: [{configMapRef: {name: helm}}]")))
		for _, name := range []string{"raw", "helm"} {
			first := Must(b.ConfigMap(name)())
			b.patch(ctx, "v1", "ConfigMap", name, `{"data": null}`)
			Eventually(b.ConfigMap(name)).Should(Equal(first))
			b.delete(ctx, "v1", "ConfigMap", name)
			Eventually(b.ConfigMap(name)).Should(Equal(first))
		}
		b.expectRestAcrossRestart(ctx, app)
	})

	It("reads only the object that changed", func(ctx SpecContext) {
		var text strings.Builder
		for i := range 10 {
			text.WriteString(b.configMap(fmt.Sprint("config", i), "value: wanted"))
		}
		deploy(ctx, repairing, chartOf("1.0.0", text.String()))
		b.Proxy.ResetLog()
		edit(ctx, "config9")
		Eventually(b.ConfigMap("config9")).Should(HaveKeyWithValue("value", "wanted"))
		Expect(b.Proxy.Requests(fleet.Match{Resource: "configmaps"})).To(HaveEach(HaveField("Name", "config9")))
		Expect(b.Proxy.Requests(fleet.Match{Resource: "secrets", Namespace: b.Target, Verbs: []string{"get"}})).To(BeEmpty(), "the release's record")

		edit(ctx, "config0")
		Eventually(b.ConfigMap("config0")).Should(HaveKeyWithValue("value", "wanted"), "what was not read is still watched")
	})

	It("backs off in a fight, and names the other writer", func(ctx SpecContext) {
		app := deploy(ctx, repairing, chartOf("1.0.0", b.configMap("config", "value: wanted")))
		b.put(ctx, "config", "harmless: field")
		for range 5 {
			edit(ctx, "config")
			Eventually(b.ConfigMap("config")).Should(HaveKeyWithValue("value", "wanted"))
		}
		Eventually(app.On(b.Cluster)).Should(And(BeProvisioned(), HaveCondition(v1alpha1.ConditionDrifted, metav1.ConditionTrue),
			haveConditionSaying(v1alpha1.ConditionDrifted, `/config keeps being changed by field manager "bystander"`)))
		Eventually(ctx, s.EventTexts).Should(ContainElement(HavePrefix(v1alpha1.ReasonDriftFight)))

		edit(ctx, "config")
		Eventually(b.ConfigMap("config")).Should(HaveKeyWithValue("value", "wanted"), "the repair is put off, not given up")
		Expect(b.Revisions("app")()).To(Equal(1))
	})

	It("stays in the mode Continuous, until the mode changes", func(ctx SpecContext) {
		app := deploy(ctx, b.fence(ctx), Spec("wait: true"), s.Manifests(ctx, "raw", b.configMap("raw", "value: wanted")))
		edit(ctx, "raw")
		b.awaitPass(ctx)
		Expect(b.ConfigMap("raw")()).To(HaveKeyWithValue("value", "edited"))

		app.Edit(ctx, repairing)
		Eventually(b.ConfigMap("raw")).Should(HaveKeyWithValue("value", "wanted"))
	})
})
