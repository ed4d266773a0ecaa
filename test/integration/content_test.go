package integration_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("Content", func() {
	var a *Cluster
	BeforeEach(func(ctx SpecContext) { a = s.Cluster(ctx, "a") })

	It("is built by Kustomize with components and values, and pruned", func(ctx SpecContext) {
		source := func(resources string) {
			putKustomization(ctx, "tree",
				"base/kustomization.yaml", "resources: "+resources,
				"base/one.yaml", configMapIn("default", "one", "{{ .Site }}"), "base/two.yaml", configMapIn("default", "two", "{{ .Size }}"),
				"a/kustomization.yaml", "resources: [../base]\nnamePrefix: a-",
				"extra/kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {extra: added}")
		}
		source("[one.yaml, two.yaml]")
		putFiles(ctx, "values", map[string][]byte{"Size": []byte("large")})
		app := s.Profile(ctx, "app", Spec(`
kustomizationRefs:
- kind: ConfigMap
  name: tree
  path: "{{ .Cluster.metadata.name }}"
  components: [../extra]
  values: {Site: "site-{{ .Cluster.metadata.name }}", Size: small}
  valuesFrom: [{kind: ConfigMap, name: values}]
  targetNamespace: `+a.Target))
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(a.ConfigMap("a-one")()).To(haveValue("site-a"))
		Expect(a.ConfigMap("a-two")()).To(haveValue("large"))
		Expect(Must(a.Get("v1", "ConfigMap", "a-one")()).GetAnnotations()).To(HaveKeyWithValue("extra", "added"))

		source("[one.yaml]")
		Eventually(a.ConfigMap("a-two")).Should(BeGone())
		app.Delete(ctx)
		Eventually(a.ConfigMap("a-one")).Should(BeGone())
	})

	It("of all three kinds gets patches, extra labels and extra annotations, and loses them again", func(ctx SpecContext) {
		putKustomization(ctx, "tree", "kustomization.yaml", "resources: [a.yaml]", "a.yaml", configMapIn(a.Target, "built", "1"))
		patchFrom := func(value string) {
			putFiles(ctx, "patches", map[string][]byte{"p": []byte(`{target: {kind: ConfigMap}, patch: '[{op: add, path: /data/from, value: ` + value + `}]'}`)})
		}
		patchFrom("first")
		app := s.Profile(ctx, "app", s.Chart(fleet.ConfigMapChart("chart", "1.0.0")), s.Manifests(ctx, "raw", ConfigMapDoc("raw", "1")), Spec(`
kustomizationRefs: [{kind: ConfigMap, name: tree}]
patches: [{target: {kind: ConfigMap}, patch: "data: {inline: 'for {{ .Cluster.metadata.name }}'}"}]
patchesFrom: [{kind: ConfigMap, name: patches}]
extraLabels: {team: platform}
extraAnnotations: {contact: ops}`))
		Eventually(app.On(a)).Should(BeProvisioned())
		patchFrom("second")
		names := []string{"chart", "raw", "built"}
		for _, name := range names {
			Eventually(a.ConfigMap(name)).Should(And(HaveKeyWithValue("inline", "for a"), HaveKeyWithValue("from", "second")))
			live := Must(a.Get("v1", "ConfigMap", name)())
			Expect(live.GetLabels()).To(HaveKeyWithValue("team", "platform"))
			Expect(live.GetAnnotations()).To(HaveKeyWithValue("contact", "ops"))
		}

		app.Edit(ctx, Spec("{patches: null, patchesFrom: null, extraLabels: null, extraAnnotations: null}"))
		for _, name := range names {
			Eventually(a.ConfigMap(name)).ShouldNot(Or(HaveKey("inline"), HaveKey("from")))
			live := Must(a.Get("v1", "ConfigMap", name)())
			Expect(live.GetLabels()).NotTo(HaveKey("team"))
			Expect(live.GetAnnotations()).NotTo(HaveKey("contact"))
		}
	})

	It("comes from URLs, and follows them", func(ctx SpecContext) {
		document := s.Repository.Put("/app.yaml", []byte(ConfigMapDoc("web", "1")))
		registry := fleet.NewRegistry()
		DeferCleanup(registry.Close)
		Must(registry.PushFiles("tree", "v1", map[string][]byte{"kustomization.yaml": []byte("resources: [a.yaml]"), "a.yaml": []byte(configMapIn(a.Target, "oci", "1"))}))
		app := s.Profile(ctx, "app", Spec(fmt.Sprintf(`
policyRefs: [{remoteURL: {url: %q, template: true, interval: 1s}}]
kustomizationRefs: [{remoteURL: {url: "oci://%s/tree:v1", plainHTTP: true}}]`, document, registry.Host)))
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(a.ConfigMap("oci")()).To(haveValue("1"))
		s.Repository.Put("/app.yaml", []byte(ConfigMapDoc("web", "2")))
		Eventually(a.ConfigMap("web")).Should(haveValue("2"))
	})

	It("is recreated for a change to an immutable field only with force", func(ctx SpecContext) {
		app := s.Profile(ctx, "app", s.Manifests(ctx, "app", ConfigMapDoc("fixed", "1")+"immutable: true"))
		Eventually(app.On(a)).Should(BeProvisioned())
		s.Manifests(ctx, "app", ConfigMapDoc("fixed", "2")+"immutable: true")
		Eventually(app.On(a)).Should(failWith("immutable"))

		app.Edit(ctx, Spec("{syncMode: DryRun, policyRefs: [{kind: ConfigMap, name: app, force: true}]}"))
		Eventually(app.On(a)).Should(HaveReason(v1alpha1.ReasonDryRun))
		Expect(Must(app.On(a)()).Status.DryRun.Changes).To(ConsistOf(HaveField("Diff", ContainSubstring("created again"))))
		Expect(a.DeletedNames("configmaps")).To(BeEmpty())
		app.Edit(ctx, Spec("syncMode: Continuous"))
		Eventually(a.ConfigMap("fixed")).Should(haveValue("2"))
	})

	It("after a failure is deployed only with continueOnError", func(ctx SpecContext) {
		app := s.Profile(ctx, "app",
			s.Chart(fleet.NewChart("bad", "1.0.0").WithTemplate("bad.yaml", `{{ fail "no good" }}`)), s.Chart(fleet.ConfigMapChart("chart", "1.0.0")),
			s.Manifests(ctx, "bad", ConfigMapDoc("B_", "1")), s.Manifests(ctx, "raw", ConfigMapDoc("raw", "1")))
		Eventually(app.On(a)).Should(failWith("no good", "B_"))
		Expect(a.ConfigMap("chart")()).To(BeGone())
		Expect(a.ConfigMap("raw")()).To(BeGone())

		app.Edit(ctx, Spec("continueOnError: true"))
		Eventually(a.ConfigMap("chart")).ShouldNot(BeGone())
		Eventually(a.ConfigMap("raw")).ShouldNot(BeGone())
		Eventually(app.On(a)).Should(failWith("no good", "B_"))
	})

	It("is not tried again after maxConsecutiveFailures, until an input changes", func(ctx SpecContext) {
		refusal := a.Proxy.Inject(fleet.Match{Resource: "configmaps", Writes: true}, fleet.Refuse(403))
		app := s.Profile(ctx, "app", Spec("maxConsecutiveFailures: 2"), s.Manifests(ctx, "app", ConfigMapDoc("raw", "1")))
		Eventually(app.On(a)).Should(And(failWith("maxConsecutiveFailures"), HaveField("Status.ConsecutiveFailures", BeEquivalentTo(2))))
		refusal.Lift()
		Consistently(a.ConfigMap("raw"), "3s").Should(BeGone(), "the third attempt would have come after two seconds")
		s.Manifests(ctx, "app", ConfigMapDoc("raw", "2"))
		Eventually(app.On(a)).Should(BeProvisioned())
	})

	It("is uninstalled by helmChartAction, unless another profile owns it", func(ctx SpecContext) {
		uninstall := func(c *v1alpha1.HelmChart) { c.HelmChartAction = v1alpha1.HelmUninstall }
		app := s.Profile(ctx, "app", s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
		Eventually(app.On(a)).Should(BeProvisioned())
		other := s.Profile(ctx, "other", Spec("tier: 1"), s.Release("app", "1.0.0", uninstall))
		Eventually(other.On(a)).Should(failWith(app.Name))
		Expect(a.ConfigMap("app")()).NotTo(BeGone())

		app.Edit(ctx, EditChart(uninstall))
		Eventually(a.Revisions("app")).Should(BeZero())
		Eventually(app.On(a)).Should(BeProvisioned())
		Eventually(other.On(a)).Should(BeProvisioned())
		Expect(a.ConfigMap("app")()).To(BeGone())
	})

	It("that must be signed is deployed once it is", func(ctx SpecContext) {
		chart := fleet.ConfigMapChart("app", "1.0.0")
		key := Must(openpgp.NewEntity("Packager", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
		var keyring bytes.Buffer
		Expect(key.Serialize(&keyring)).To(Succeed())
		Expect(s.Management.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "packagers"}, Data: map[string][]byte{"keyring.gpg": keyring.Bytes()},
		})).To(Succeed())
		sign := func(archive []byte) {
			var provenance bytes.Buffer
			signer := Must(clearsign.Encode(&provenance, key.PrivateKey, nil))
			Must(fmt.Fprintf(signer, "name: app\nversion: 1.0.0\n\n...\nfiles:\n  app-1.0.0.tgz: sha256:%x\n", sha256.Sum256(archive)))
			Expect(signer.Close()).To(Succeed())
			s.Repository.Put(fleet.ArchivePath("app", "1.0.0")+".prov", provenance.Bytes())
		}
		sign([]byte("another archive"))
		app := s.Profile(ctx, "app", s.Chart(chart, func(c *v1alpha1.HelmChart) {
			c.ProvenanceVerification = &v1alpha1.ProvenanceVerification{KeyringSecretRef: v1alpha1.SecretRef{Name: "packagers"}}
		}))
		Eventually(app.On(a)).Should(HaveReason("SourceUnverified"))
		Expect(a.Revisions("app")()).To(BeZero())
		sign(chart.Archive())
		Eventually(app.On(a)).Should(BeProvisioned())
	})

	It("and kubeconfigs give the same result however people saved them", func(ctx SpecContext) {
		windows := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
		forms := []func(string) string{
			func(text string) string { return "\ufeff" + windows(text) },
			func(text string) string {
				return Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows(text)))
			},
			func(text string) string { return "# Notes\n--- # start\n" + text + "\n\n---\n# the end" },
			func(text string) string {
				return strings.TrimSpace(strings.ReplaceAll(text, ":\n", ":  \n")) + "\n...\n"
			},
		}
		var opts []Option
		var clusters []*Cluster
		for i, save := range forms {
			name := fmt.Sprint("form", i)
			manifest := strings.TrimPrefix(configMapIn(a.Target, name+"-raw", "é"), "---\n")
			putFiles(ctx, name, map[string][]byte{"a": []byte(save(manifest))})
			putFiles(ctx, name+"-values", map[string][]byte{"a": []byte(save("message: |\n  é\n  two\nother: 1\n"))})
			putKustomization(ctx, name+"-tree", "kustomization.yaml", save("namePrefix: built-\nresources:\n- a.yaml\n"), "a.yaml", save(manifest))
			opts = append(opts, s.Chart(fleet.ConfigMapChart(name, "1.0.0"), func(c *v1alpha1.HelmChart) {
				c.ValuesFrom = []v1alpha1.ValueRef{{Kind: "ConfigMap", Name: name + "-values"}}
			}), func(spec *v1alpha1.ProfileSpec) {
				spec.PolicyRefs = append(spec.PolicyRefs, v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: "ConfigMap", Name: name}})
				spec.KustomizationRefs = append(spec.KustomizationRefs, v1alpha1.KustomizationRef{SourceRef: v1alpha1.SourceRef{Kind: "ConfigMap", Name: name + "-tree"}})
			})
			clusters = append(clusters, s.Cluster(ctx, name, inGroup("saved"), func(c *fleet.Cluster) { c.Kubeconfig = []byte(save(string(c.Kubeconfig))) }))
		}
		a.Edit(ctx, inGroup("clean"))
		app := s.Profile(ctx, "app", append(opts, onlyGroup("clean"), Spec("continueOnError: true"))...)
		probe := s.Profile(ctx, "probe", onlyGroup("saved"), s.Manifests(ctx, "probe", ConfigMapDoc("probe", "1")))
		Eventually(app.On(a)).Should(BeProvisioned())
		for _, c := range clusters {
			Expect(a.ConfigMap(c.Name)()).To(HaveKeyWithValue("message", "é\ntwo\n"))
			Expect(a.ConfigMap(c.Name + "-raw")()).To(haveValue("é"))
			Expect(a.ConfigMap("built-" + c.Name + "-raw")()).To(haveValue("é"))
			Eventually(probe.On(c)).Should(BeProvisioned())
		}
	})
})

var _ = Describe("Local content", func() {
	It("is made for each cluster, and a shared object stays until the last cluster is gone", func(ctx SpecContext) {
		a, b := s.Cluster(ctx, "a"), s.Cluster(ctx, "b")
		source := func(value string) {
			s.Manifests(ctx, "app", configMapIn(s.Namespace, "for-{{ .Cluster.metadata.name }}", "1")+configMapIn(s.Namespace, "shared", value))
		}
		source("1")
		b.Edit(ctx, inGroup("later"))
		a.Edit(ctx, inGroup("now"))
		app := s.Profile(ctx, "app", onlyGroup("now"), Spec("policyRefs: [{kind: ConfigMap, name: app, deploymentType: Local}]"))
		Eventually(app.On(a)).Should(BeProvisioned())
		b.Edit(ctx, inGroup("now"))
		Eventually(app.On(b)).Should(BeProvisioned())
		Expect(localConfigMap("for-b")()).NotTo(BeGone())

		By("following an edit while the cluster that made it is offline")
		a.Proxy.Cut()
		Eventually(app.On(a)).Should(HaveReason(v1alpha1.ReasonClusterUnreachable))
		source("2")
		Eventually(localConfigMap("shared")).Should(haveValue("2"))

		By("outliving a deleted cluster")
		Expect(s.Management.Unregister(ctx, b.Cluster)).To(Succeed())
		Eventually(app.On(b)).Should(BeGone())
		Expect(localConfigMap("for-b")()).To(BeGone())
		Expect(localConfigMap("shared")()).To(haveValue("2"))

		Expect(s.Management.Unregister(ctx, a.Cluster)).To(Succeed())
		Eventually(app.On(a)).Should(BeGone())
		Expect(localConfigMap("for-a")()).To(BeGone())
		Expect(localConfigMap("shared")()).To(BeGone())
	})

	It("that is shared stays for a cluster whose removal waits at a gate", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		s.Manifests(ctx, "app", configMapIn(s.Namespace, "shared", "1"))
		app := s.Profile(ctx, "app", Spec(`
policyRefs: [{kind: ConfigMap, name: app, deploymentType: Local}]
preDeleteChecks: [{name: drained, featureID: Resources, version: v1, kind: ConfigMap,
  evaluateCEL: [{name: none, rule: 'false'}], labelFilters: [{key: busy, operation: Equal, value: `+s.Namespace+`}]}]`))
		Eventually(app.On(a)).Should(BeProvisioned())
		b := s.ClusterOn(ctx, 1, "b")
		Eventually(app.On(b)).Should(BeProvisioned())
		Expect(b.Server.Apply(ctx, `{apiVersion: v1, kind: ConfigMap, metadata: {name: work, namespace: `+b.Target+`, labels: {busy: `+s.Namespace+`}}}`)).To(Succeed())

		b.Edit(ctx, Unselected)
		Eventually(app.On(b)).Should(Mention("drained"))
		a.Edit(ctx, Unselected)
		Eventually(app.On(a)).Should(BeGone())
		Expect(localConfigMap("shared")()).To(haveValue("1"))

		b.MergePatch(ctx, "v1", "ConfigMap", "work", `{"metadata": {"labels": null}}`)
		Eventually(app.On(b)).Should(BeGone())
		Expect(localConfigMap("shared")()).To(BeGone())
	})
})
