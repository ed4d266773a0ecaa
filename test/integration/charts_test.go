package integration_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("Charts", func() {
	var a *Cluster
	BeforeEach(func(ctx SpecContext) { a = s.Cluster(ctx, "a") })

	It("come from private HTTP and OCI repositories, by version range", func(ctx SpecContext) {
		private := []fleet.WebOption{fleet.WithTLS(), fleet.WithBasicAuth("davit", "open-sesame")}
		repository, registry := fleet.NewRepository(private...), fleet.NewRegistry(private...)
		DeferCleanup(repository.Close)
		DeferCleanup(registry.Close)
		for _, version := range []string{"1.0.0", "1.4.0", "2.0.0"} {
			repository.Publish(fleet.ConfigMapChart("web", version))
			Must(registry.PushChart("charts", fleet.ConfigMapChart("oci", version)))
		}
		secret := func(name, password string, ca []byte) {
			Expect(s.Management.Apply(ctx, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: %s}, stringData: {username: davit, password: %s, ca.crt: %q}}",
				name, s.Namespace, password, ca))).To(Succeed())
		}
		from := func(url, secret string) func(*v1alpha1.HelmChart) {
			return func(c *v1alpha1.HelmChart) {
				c.RepositoryURL = url
				c.RegistryCredentialsConfig = &v1alpha1.RegistryCredentialsConfig{Credentials: &v1alpha1.SecretRef{Name: secret}, CA: &v1alpha1.SecretRef{Name: secret}}
			}
		}
		secret("web", "wrong-password", repository.CA)
		secret("oci", "open-sesame", registry.CA)
		app := s.Profile(ctx, "app", s.Release("web", "^1.0.0", from(repository.URL, "web")), s.Release("oci", "<2", from("oci://"+registry.Host+"/charts", "oci")))
		Eventually(app.On(a)).Should(And(HavePhase(v1alpha1.PhaseFailed), Mention("401"), Not(Mention("wrong-password"))))
		Expect(a.ConfigMap("oci")()).To(BeGone(), "charts go in list order")

		secret("web", "open-sesame", repository.CA)
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(a.ConfigMap("web")()).To(HaveKeyWithValue("version", "1.4.0"))
		Expect(a.ConfigMap("oci")()).To(HaveKeyWithValue("version", "1.4.0"))
	})

	It("are uninstalled when they leave the list, and in reverse order with the profile", func(ctx SpecContext) {
		chart := func(name string) Option { return s.Chart(fleet.ConfigMapChart(name, "1.0.0")) }
		app := s.Profile(ctx, "app", chart("one"), chart("two"), chart("three"))
		Eventually(app.On(a)).Should(BeProvisioned())
		app.Edit(ctx, Spec("helmCharts: []"), chart("one"), chart("three"))
		Eventually(a.ConfigMap("two")).Should(BeGone())
		app.Delete(ctx)
		Eventually(app.Get).Should(BeGone())
		Expect(a.DeletedNames("configmaps")).To(Equal([]string{"two", "three", "one"}))
	})

	It("list what an upgrade retained, until it is wanted again or deleted", func(ctx SpecContext) {
		keeping := func(version string, names ...string) Option {
			chart := fleet.ConfigMapChart("app", version)
			for _, name := range names {
				chart = chart.WithTemplate(name+".yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+", annotations: {helm.sh/resource-policy: keep}}}")
			}
			return s.Chart(chart)
		}
		app := s.Profile(ctx, "app", keeping("1.0.0", "back", "deleted", "stays"))
		Eventually(app.On(a)).Should(BeProvisioned())
		app.Edit(ctx, keeping("2.0.0"))
		Eventually(app.On(a)).Should(And(BeProvisioned(), HaveField("Status.Retained", HaveLen(3))))

		Expect(a.Server.Client.Delete(ctx, Must(a.Get("v1", "ConfigMap", "deleted")()))).To(Succeed())
		app.Edit(ctx, keeping("3.0.0", "back"))
		Eventually(app.On(a)).Should(And(BeProvisioned(), HaveField("Status.Retained", ConsistOf(HaveSuffix("/stays")))))
	})

	It("bring new CRDs on upgrade, before the objects that use them", func(ctx SpecContext) {
		app := s.Profile(ctx, "app", s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
		Eventually(app.On(a)).Should(BeProvisioned())
		app.Edit(ctx, s.Chart(fleet.ConfigMapChart("app", "2.0.0").WithCRD("widget.yaml", widgetCRD()).
			WithTemplate("widget.yaml", "{apiVersion: "+widgetAPI()+", kind: Widget, metadata: {name: w}}")))
		Eventually(a.ConfigMap("app")).Should(HaveKeyWithValue("version", "2.0.0"))
		Eventually(a.Get(widgetAPI(), "Widget", "w")).ShouldNot(BeGone())
	})

	DescribeTable("that are bad are named in status, and the release stays as it was", func(ctx SpecContext, publish func(next fleet.Chart), mentions ...string) {
		app := s.Profile(ctx, "app", s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
		Eventually(app.On(a)).Should(BeProvisioned())
		publish(fleet.ConfigMapChart("app", "2.0.0"))
		app.Edit(ctx, s.Release("app", "2.0.0"))
		Eventually(app.On(a)).Should(And(HavePhase(v1alpha1.PhaseFailed), Mention(append(mentions, a.Target+"/app")...),
			HaveField("Status.HelmReleaseSummaries", ConsistOf(And(HaveField("ChartVersion", "1.0.0"), HaveField("Status", "deployed"))))))
		Expect(a.ConfigMap("app")()).To(HaveKeyWithValue("version", "1.0.0"))
		Expect(a.Revisions("app")()).To(Equal(1))
	},
		Entry("a corrupt archive", func(fleet.Chart) { s.Repository.PublishArchive("app", "2.0.0", []byte("not an archive")) }, "gzip"),
		Entry("an oversized archive", func(next fleet.Chart) {
			s.Repository.Publish(next.WithFile("bulk", strings.Repeat("0", 129<<20)))
		}, "MiB"),
		Entry("a corrupt index", func(fleet.Chart) { s.Repository.Put("/index.yaml", []byte("entries: [")) }, "index"),
		Entry("a template that fails", func(next fleet.Chart) {
			s.Repository.Publish(next.WithTemplate("bad.yaml", `{{ fail "no good" }}`))
		}, "bad.yaml", "no good"),
		Entry("an unknown kind", func(next fleet.Chart) {
			s.Repository.Publish(next.WithTemplate("bad.yaml", "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}}"))
		}, "Gadget"),
		Entry("a release over Helm's record", func(next fleet.Chart) {
			noise := make([]byte, 1<<20)
			Must(rand.NewChaCha8([32]byte{}).Read(noise))
			s.Repository.Publish(next.WithFile("noise", base64.StdEncoding.EncodeToString(noise)))
		}, "1 MiB"),
	)
})
