package integration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

const privateValue = "not-for-tenants"

// asTenant labels a profile that selects nothing, and then lets it select the scene's clusters.
func asTenant(ctx context.Context, p *Profile, labels map[string]string) *Profile {
	GinkgoHelper()
	patch := Must(json.Marshal(map[string]any{
		"metadata": map[string]any{"labels": labels},
		"spec":     map[string]any{"clusterSelector": metav1.LabelSelector{MatchLabels: map[string]string{"scene": s.Namespace}}},
	}))
	Expect(s.Management.Client.Patch(ctx, Must(p.Get()), client.RawPatch(types.MergePatchType, patch))).To(Succeed())
	return p
}

// grantTenant lets the scene's ServiceAccount "tenant" do anything to some resources in a namespace.
func grantTenant(ctx context.Context, server *fleet.Server, namespace, resources string) {
	GinkgoHelper()
	Expect(server.Apply(ctx, fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant, namespace: %[1]s}, rules: [{apiGroups: [""], resources: [%[2]s], verbs: ["*"]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}
subjects: [{kind: ServiceAccount, namespace: %[3]s, name: tenant}]`, namespace, resources, s.Namespace))).To(Succeed())
}

var _ = Describe("A Profile", func() {
	var a *Cluster
	var other string
	BeforeEach(func(ctx SpecContext) {
		a = s.Cluster(ctx, "a")
		other = Must(s.Management.NewNamespace(ctx, "other"))
		Expect(s.Management.Apply(ctx, fmt.Sprintf(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: private, namespace: %s}, data: {a: %q}}", other, configMapIn(a.Target, "private", privateValue)))).To(Succeed())
	})

	It("reaches only the clusters of its namespace", func(ctx SpecContext) {
		foreign := s.Cluster(ctx, "foreign", func(c *fleet.Cluster) { c.Namespace = other })
		app := s.TenantProfile(ctx, "app", s.Manifests(ctx, "app", ConfigMapDoc("raw", "1")),
			Spec("clusterRefs: [{apiVersion: davit.dev/v1alpha1, kind: ManagedCluster, name: foreign, namespace: "+other+"}]"))
		Eventually(app.On(a)).Should(BeProvisioned())
		Expect(app.On(foreign)()).To(BeGone())
		Expect(foreign.Proxy.Writes()).To(BeEmpty())
	})

	It("cannot reach another namespace, or the manager's files and environment", func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		file, schema := filepath.Join(dir, "private.yaml"), filepath.Join(dir, "private.json")
		Expect(os.WriteFile(file, []byte(configMapIn(a.Target, "private", privateValue)), 0o600)).To(Succeed())
		Expect(os.WriteFile(schema, []byte(`{"const": "`+privateValue+`"}`), 0o600)).To(Succeed())
		url := s.Repository.Put("/private.yaml", []byte(configMapIn(a.Target, "private", privateValue)))

		elsewhere := fmt.Sprintf(`{kind: ConfigMap, name: private, namespace: '{{ print "%s" }}'}`, other)
		raw := s.Manifests(ctx, "raw", ConfigMapDoc("raw", "1"))
		local := func(name, text string) []Option {
			s.Manifests(ctx, name, text)
			return []Option{Spec("policyRefs: [{kind: ConfigMap, deploymentType: Local, name: " + name + "}]")}
		}
		built := func(name, kustomization string) []Option {
			putKustomization(ctx, name, "kustomization.yaml", kustomization)
			return []Option{Spec("kustomizationRefs: [{kind: ConfigMap, name: " + name + "}]")}
		}
		attempts := []struct {
			refusal string
			spec    []Option
		}{
			{s.Namespace + "/private", []Option{Spec("policyRefs: [" + elsewhere + "]")}},
			{s.Namespace + "/private", []Option{Spec("kustomizationRefs: [" + elsewhere + "]")}},
			{"outside the Profile's namespace", []Option{raw, Spec("patchesFrom: [" + elsewhere + "]")}},
			{"outside the Profile's namespace", []Option{raw, Spec("templateResourceRefs: [{identifier: a, resource: " + elsewhere + "}]")}},
			{"cluster-scoped", []Option{raw, Spec("templateResourceRefs: [{identifier: a, resource: {apiVersion: v1, kind: Namespace, name: " + other + "}}]")}},
			{"outside the Profile's namespace", []Option{s.Chart(fleet.ConfigMapChart("values", "1.0.0"), func(c *v1alpha1.HelmChart) {
				c.ValuesFrom = []v1alpha1.ValueRef{{Kind: "ConfigMap", Namespace: other, Name: "private"}}
			})}},
			{"outside the Profile's namespace", []Option{s.Release("flux", "", func(c *v1alpha1.HelmChart) { c.RepositoryURL = "gitrepository://" + other + "/repo/chart" })}},
			{"repositoryURL", []Option{s.Release("file", "1.0.0", func(c *v1alpha1.HelmChart) { c.RepositoryURL = "file://" + dir })}},
			{"must have type", []Option{Spec("policyRefs: [{kind: Secret, name: a-kubeconfig}]")}},
			{"env", []Option{s.Manifests(ctx, "env", `{{ env "HOME" }}`)}},
			{"env", []Option{s.Chart(fleet.NewChart("environment", "1.0.0").WithTemplate("a.yaml", `{{ env "HOME" }}`))}},
			{"may not refer to files", []Option{s.Chart(fleet.ConfigMapChart("schema", "1.0.0").WithFile("values.schema.json", `{"$ref": "file://`+schema+`"}`))}},
			{"private.yaml", built("absolute", "resources: ["+file+"]")},
			{"private.yaml", built("relative", "configMapGenerator: [{name: private, files: ["+strings.Repeat("../", 20)+file[1:]+"]}]")},
			{"remote bases", built("remote", "resources: ['"+url+"']")},
			{"outside the Profile's namespace", local("outside", configMapIn(other, "private", "replaced"))},
			{"cluster-scoped", local("namespace", "{apiVersion: v1, kind: Namespace, metadata: {name: "+other+"}}")},
			{"needs tenant labels", local("token", "{apiVersion: v1, kind: Secret, metadata: {name: t}, type: kubernetes.io/service-account-token}")},
			{"needs tenant labels", local("pod", "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a, image: a}]}}")},
		}
		var profiles []*Profile
		for i, attempt := range attempts {
			profiles = append(profiles, s.TenantProfile(ctx, fmt.Sprint("attempt", i), attempt.spec...))
		}
		for i, attempt := range attempts {
			Eventually(profiles[i].On(a)).Should(HavePhase(v1alpha1.PhaseFailed))
			Expect(profiles[i].On(a)()).To(And(Mention(attempt.refusal), Not(Mention(privateValue))))
		}
		Expect(a.Proxy.Requests(fleet.Match{Namespace: a.Target, Writes: true})).To(BeEmpty())
		Expect(s.ManagementProxy.Requests(fleet.Match{Namespace: other})).To(BeEmpty())
		Expect(s.Repository.Requests("/private.yaml")).To(BeZero())
	})

	It("cannot use the manager's files or programs through a kubeconfig", func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		token, ran := filepath.Join(dir, "token"), filepath.Join(dir, "ran")
		Expect(os.WriteFile(token, []byte(a.Server.Config.BearerToken), 0o600)).To(Succeed())
		app := s.TenantProfile(ctx, "app", s.Manifests(ctx, "app", ConfigMapDoc("raw", "1")))
		for name, user := range map[string]string{
			"tokenFile": "{tokenFile: " + token + "}",
			"exec":      "{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: touch, args: [" + ran + "]}}",
		} {
			c := s.ClusterOn(ctx, 0, strings.ToLower(name), func(c *fleet.Cluster) {
				head, _, _ := strings.Cut(string(c.Kubeconfig), "{token: ")
				c.Kubeconfig = []byte(head + user)
			})
			Eventually(app.On(c)).Should(And(HaveReason(v1alpha1.ReasonClusterUnreachable), Mention(name)))
			Expect(c.Proxy.Requests(fleet.Match{})).To(BeEmpty())
		}
		Expect(ran).NotTo(BeAnExistingFile())
	})

	It("gets no chart from the cache that others fetched with their credentials", func(ctx SpecContext) {
		repository := fleet.NewRepository(fleet.WithBasicAuth("platform", privateValue))
		DeferCleanup(repository.Close)
		repository.Publish(fleet.ConfigMapChart("private", "1.0.0"))
		Expect(s.Management.Apply(ctx, fmt.Sprintf(
			"{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: %s}, stringData: {username: platform, password: %s}}", other, privateValue))).To(Succeed())
		as := func(release string, login *v1alpha1.SecretRef) Option {
			return s.Release("private", "1.0.0", func(c *v1alpha1.HelmChart) {
				c.RepositoryURL, c.ReleaseName = repository.URL, release
				c.RegistryCredentialsConfig = &v1alpha1.RegistryCredentialsConfig{Credentials: login}
			})
		}
		login := &v1alpha1.SecretRef{Namespace: other, Name: "login"}
		Eventually(s.Profile(ctx, "platform", as("platform", login)).On(a)).Should(BeProvisioned())
		Eventually(s.TenantProfile(ctx, "anonymous", as("anonymous", nil)).On(a)).Should(failWith("401"))
		Eventually(s.TenantProfile(ctx, "borrowed", as("borrowed", login)).On(a)).Should(failWith(s.Namespace + "/login"))
	})

	It("is held to --allowed-source-hosts", func(ctx SpecContext) {
		unlisted := fleet.NewRepository()
		DeferCleanup(unlisted.Close)
		url := unlisted.Put("/a.yaml", []byte(configMapIn(a.Target, "raw", "1")))
		restartWith := func(ctx context.Context, args ...string) {
			s.Manager.SetArgs(args...)
			Expect(s.Manager.Restart(ctx)).To(Succeed())
		}
		restartWith(ctx, "--allowed-source-hosts="+strings.TrimPrefix(s.Repository.URL, "http://"))
		DeferCleanup(func(ctx SpecContext) { restartWith(ctx) })
		app := s.TenantProfile(ctx, "app", s.Chart(fleet.ConfigMapChart("app", "1.0.0")), Spec("policyRefs: [{remoteURL: {url: '"+url+"'}}]"))
		Eventually(app.On(a)).Should(failWith(url, "allowed"))
		Eventually(a.ConfigMap("app")).ShouldNot(BeGone())
		Expect(unlisted.Requests("/a.yaml")).To(BeZero())
	})

	Describe("with tenant labels", func() {
		var tenant map[string]string
		createAccount := func(ctx context.Context) {
			Expect(s.Management.Apply(ctx, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: tenant, namespace: "+s.Namespace+"}}")).To(Succeed())
		}
		BeforeEach(func(ctx SpecContext) {
			tenant = map[string]string{v1alpha1.SveltosLabelTenantName: "tenant", v1alpha1.SveltosLabelTenantNamespace: s.Namespace}
			grantTenant(ctx, s.Management, s.Namespace, "configmaps")
			grantTenant(ctx, a.Server, a.Target, "configmaps, secrets")
		})

		It("does nothing until its identity is known, and then deploys and removes as the tenant", func(ctx SpecContext) {
			s.Manifests(ctx, "local", configMapIn(s.Namespace, "made", "1"))
			create := func(name string, labels map[string]string) *Profile {
				return asTenant(ctx, s.TenantProfile(ctx, name, NoSelector, Spec("policyRefs: [{kind: ConfigMap, name: local, deploymentType: Local}]"),
					s.Manifests(ctx, "app", ConfigMapDoc("raw", "1")), s.Chart(fleet.ConfigMapChart("app", "1.0.0"))), labels)
			}
			half := create("half", map[string]string{v1alpha1.LabelTenantName: "tenant"})
			foreign := create("foreign", map[string]string{v1alpha1.LabelTenantName: "tenant", v1alpha1.LabelTenantNamespace: other})
			app := create("app", tenant)
			Eventually(half.On(a)).Should(failWith("both of the labels"))
			Eventually(foreign.On(a)).Should(failWith("another namespace"))
			Eventually(app.On(a)).Should(failWith("does not exist"))
			Expect(a.Proxy.Writes()).To(BeEmpty())

			By("letting go of a profile that never deployed")
			half.Delete(ctx)
			Eventually(half.Get).Should(BeGone())

			createAccount(ctx)
			Eventually(app.On(a)).Should(BeProvisioned())
			Expect(localConfigMap("made")()).NotTo(BeGone())
			app.Delete(ctx)
			Eventually(app.Get).Should(BeGone())
			Expect(a.DeletedNames("configmaps")).To(ConsistOf("raw", "app"))
			impersonated := HaveEach(HaveField("Impersonating", "system:serviceaccount:"+s.Namespace+":tenant"))
			Expect(a.Proxy.Requests(fleet.Match{Namespace: a.Target, Writes: true})).To(impersonated)
			Expect(s.ManagementProxy.Requests(fleet.Match{Resource: "configmaps", Name: "made", Writes: true})).To(impersonated)
		})

		It("reads and writes only what the tenant may, in both clusters", func(ctx SpecContext) {
			createAccount(ctx)
			closed := Must(a.Server.NewNamespace(ctx, "closed"))
			Expect(a.Server.Apply(ctx, configMapIn(closed, "private", privateValue))).To(Succeed())
			lookup := "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, namespace: " + a.Target +
				`}, data: {value: '{{ (lookup "v1" "ConfigMap" "` + closed + `" "private").data.value }}'}}`
			named := func(name string) string { return strings.Replace(lookup, "NAME", name, 1) }
			// Whatever Davit has read and is watching for the platform team must not answer for a tenant.
			platform := s.Profile(ctx, "platform", s.Manifests(ctx, "platform", named("platform")))
			Eventually(platform.On(a)).Should(BeProvisioned())

			s.Manifests(ctx, "local", "{apiVersion: v1, kind: Secret, metadata: {name: made}}")
			profiles := []*Profile{s.Profile(ctx, "global", NoSelector, Spec("policyRefs: [{kind: ConfigMap, name: private, namespace: "+other+"}]"))}
			for name, spec := range map[string][]Option{
				"write":        {s.Manifests(ctx, "write", configMapIn(closed, "private", "replaced"))},
				"release":      {s.Chart(fleet.ConfigMapChart("release", "1.0.0"), func(c *v1alpha1.HelmChart) { c.ReleaseNamespace = closed })},
				"lookup":       {s.Manifests(ctx, "lookup", named("leak"))},
				"chart-lookup": {s.Chart(fleet.NewChart("lookup", "1.0.0").WithTemplate("a.yaml", named("leak")))},
				"check":        {Spec("validateHealths: [{name: a, featureID: Resources, version: v1, kind: ConfigMap, namespace: " + closed + "}]")},
				"local":        {Spec("policyRefs: [{kind: ConfigMap, name: local, deploymentType: Local}]")},
				"kubeconfig": {s.Manifests(ctx, "kubeconfig", ConfigMapDoc("leak", "{{ .MgmtResources.key.data.value }}")),
					Spec("templateResourceRefs: [{identifier: key, resource: {apiVersion: v1, kind: Secret, name: a-kubeconfig}}]")},
			} {
				profiles = append(profiles, s.TenantProfile(ctx, name, append(spec, NoSelector)...))
			}
			for _, p := range profiles {
				asTenant(ctx, p, tenant)
			}
			for _, p := range profiles {
				Eventually(p.On(a)).Should(failWith("forbidden", s.Namespace+":tenant"))
			}
			Expect(a.ConfigMap("leak")()).To(BeGone())
			Expect(a.ConfigMap("private")()).To(BeGone())

			By("letting go of what it was never allowed to deploy")
			for _, p := range profiles {
				p.Delete(ctx)
			}
			for _, p := range profiles {
				Eventually(p.On(a)).Should(BeGone())
			}
		})
	})
})
