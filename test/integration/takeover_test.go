package integration_test

import (
	"bytes"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

func parseObject(text string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(text), obj)).To(Succeed())
	return obj
}

var _ = Describe("Taking over", func() {
	var a *Cluster
	BeforeEach(func(ctx SpecContext) { a = s.Cluster(ctx, "a") })

	deployment := func(metadata, spec string) string {
		return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: %s, %s}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
  %s`, a.Target, metadata, spec)
	}
	live := func() (*unstructured.Unstructured, error) { return a.Get("apps/v1", "Deployment", "app")() }
	lackMinReady := HaveField("Object", HaveKeyWithValue("spec", Not(HaveKey("minReadySeconds"))))

	It("a release that Helm installed changes nothing, and Helm can still roll it back", func(ctx SpecContext) {
		helm := a.Helm()
		chart := fleet.NewChart("app", "1.0.0").WithTemplate("app.yaml", deployment("", "{{ with .Values.delay }}minReadySeconds: {{ . }}{{ end }}"))
		install := action.NewInstall(helm)
		install.ReleaseName, install.Namespace, install.DisableOpenAPIValidation = "app", a.Target, true
		Must(install.RunWithContext(ctx, Must(loader.LoadArchive(bytes.NewReader(chart.Archive()))), map[string]any{"delay": 5}))
		uid := Must(live()).GetUID()

		app := s.Profile(ctx, "app", s.Chart(chart, Values("delay: 5")))
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(a.Revisions("app")()).To(Equal(1))
		Expect(a.Proxy.Requests(fleet.Match{Resource: "deployments", Writes: true})).To(BeEmpty())

		app.Edit(ctx, EditChart(Values("")))
		Eventually(live).Should(lackMinReady)
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(action.NewRollback(helm).Run("app")).To(Succeed())
		Expect(Must(live())).To(And(Not(lackMinReady), HaveField("GetUID()", uid)))
		app.Delete(ctx)
		Eventually(live).Should(BeGone())
	})

	It("an object that Sveltos applied restarts nothing, and its marks and dropped fields go away", func(ctx SpecContext) {
		const marks = "labels: {projectsveltos.io/reason: Resources}, annotations: {projectsveltos.io/owner-name: app, projectsveltos.io/hash: 'sha256:0'}"
		Expect(a.Server.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(parseObject(deployment(marks, "minReadySeconds: 5"))),
			client.FieldOwner("application/apply-patch"))).To(Succeed())
		a.MergePatch(ctx, "apps/v1", "Deployment", "app", `{"spec": {"replicas": 3}}`)
		before := Must(live())

		app := s.Profile(ctx, "app", s.Manifests(ctx, "app", deployment("", "minReadySeconds: 5")))
		Eventually(app.On(a)).Should(BeProvisioned())
		after := Must(live())
		Expect(after.GetUID()).To(Equal(before.GetUID()))
		Expect(after.Object["spec"]).To(Equal(before.Object["spec"]))
		Expect(after.GetLabels()).To(BeEmpty())
		Expect(after.GetAnnotations()).NotTo(HaveKey(HavePrefix("projectsveltos.io/")))

		s.Manifests(ctx, "app", deployment("", ""))
		Eventually(live).Should(And(lackMinReady, HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("replicas", int64(3))))))
	})
})

var _ = Describe("What Davit does not support", func() {
	It("is refused by name when the profile is applied", func(ctx SpecContext) {
		chart := func(rest string) string {
			return "helmCharts: [{repositoryURL: 'oci://registry.invalid/a', repositoryName: a, chartName: a, chartVersion: 1.0.0, releaseName: a, releaseNamespace: a, " + rest + "}]"
		}
		for name, spec := range map[string]string{
			"setRefs":                         "setRefs: [a]",
			"Keyless":                         chart("signatureVerification: {provider: Keyless}"),
			"matchOIDCIdentity":               chart("signatureVerification: {provider: Keyless, matchOIDCIdentity: [{issuer: a, subject: b}]}"),
			"dependencyUpdate":                chart("options: {dependencyUpdate: true}"),
			"recreate":                        chart("options: {upgradeOptions: {recreate: true}}"),
			"recoverAfterConsecutiveFailures": chart("options: {installOptions: {recoverAfterConsecutiveFailures: 2}}"),
			"metricQueries":                   "validateHealths: [{name: a, featureID: Helm, metricQueries: [{name: a, query: up}]}]",
			"metricSource":                    "preDeleteChecks: [{name: a, featureID: Helm, metricSource: {url: 'http://metrics.invalid'}}]",
		} {
			for _, kind := range []v1alpha1.ProfileKind{v1alpha1.KindClusterProfile, v1alpha1.KindProfile} {
				profile := parseObject(fmt.Sprintf("{apiVersion: davit.dev/v1alpha1, kind: %s, metadata: {name: a, namespace: %s}, spec: {%s}}", kind, s.Namespace, spec))
				Expect(s.Management.Client.Create(ctx, profile, client.DryRunAll, client.FieldValidation("Strict"))).
					To(MatchError(ContainSubstring(name + " is not supported")))
			}
		}
	})

	It("is named in status if only the content shows it", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		Expect(s.Management.Apply(ctx, "{apiVersion: v1, kind: ConfigMap, metadata: {name: lua, namespace: "+s.Namespace+
			", annotations: {projectsveltos.io/lua: ok}}, data: {a: 'function evaluate() end'}}")).To(Succeed())
		Eventually(s.Profile(ctx, "app", Spec("policyRefs: [{kind: ConfigMap, name: lua}]")).On(a)).Should(failWith("Lua", "not supported"))
	})
})
