package integration_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("A chart's lookups", func() {
	var b *bystander
	BeforeEach(func(ctx SpecContext) { b = newBystander(ctx) })

	chartOf := func(name, template string) fleet.Chart {
		return fleet.NewChart(name, "1.0.0").WithTemplate("all.yaml", template)
	}
	// gated renders the ConfigMap name only if the ConfigMap source has a value.
	gated := func(name, source string) string {
		return `{{ with lookup "v1" "ConfigMap" .Release.Namespace "` + source + `" | dig "data" "value" "" }}` + "\n" +
			b.configMap(name, "value: {{ . }}") + "{{ end }}\n"
	}

	Describe("of a bucket that comes late", func() {
		var crd, apiVersion, claim, location string
		BeforeEach(func() {
			crd, apiVersion = b.newKind("BucketClaim")
			claim = fmt.Sprintf("---\napiVersion: %s\nkind: BucketClaim\nmetadata: {name: backups, namespace: %s}\n", apiVersion, b.Target)
			location = `{{ with lookup "` + apiVersion + `" "BucketClaim" .Release.Namespace "backups" | dig "status" "bucketName" "" }}` + "\n" +
				b.configMap("location", "value: {{ . }}") + "{{ end }}\n"
		})
		const filled = `{"status": {"bucketName": "bucket-7"}}`

		It("heal the release that made the claim, and the sibling that looks up its result", func(ctx SpecContext) {
			app := s.Profile(ctx, "app", s.Chart(chartOf("credentials", gated("credentials", "location"))),
				s.Chart(chartOf("backup", claim+location).WithCRD("claim.yaml", crd)))
			Eventually(app.On(b.Cluster)).Should(And(BeProvisioned(), HaveCondition(v1alpha1.ConditionLookupsResolved, metav1.ConditionFalse)))
			Expect(Must(app.On(b.Cluster)()).Status.UnresolvedLookups).To(ContainElement("ConfigMap " + b.Target + "/location"))
			Eventually(ctx, s.EventTexts).Should(ContainElement(And(HavePrefix("LookupsEmpty"), ContainSubstring("/location"))))

			b.patch(ctx, apiVersion, "BucketClaim", "backups", filled)
			Eventually(b.ConfigMap("credentials")).Should(HaveKeyWithValue("value", "bucket-7"))
			Eventually(app.On(b.Cluster)).Should(And(BeProvisioned(), HaveCondition(v1alpha1.ConditionLookupsResolved, metav1.ConditionTrue)))
			Expect(Must(app.On(b.Cluster)()).Status.HelmReleaseSummaries).To(HaveEach(HaveField("Revision", BeEquivalentTo(2))))
		})

		It("heal when even the kind comes late, and meanwhile a check holds the dependents", func(ctx SpecContext) {
			base := s.Profile(ctx, "base", s.Chart(chartOf("backup", location)),
				Spec(`validateHealths: [{name: location, featureID: Helm, version: v1, kind: ConfigMap, namespace: `+b.Target+`}]`))
			app := s.Profile(ctx, "app", DependsOn(base), s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
			Eventually(base.On(b.Cluster)).Should(And(HaveReason(v1alpha1.ReasonCheckPending), haveConditionSaying(v1alpha1.ConditionLookupsResolved, "BucketClaim")))
			Eventually(app.On(b.Cluster)).Should(BeBlockedBy(base))

			b.apply(ctx, crd+claim)
			b.patch(ctx, apiVersion, "BucketClaim", "backups", filled)
			Eventually(app.On(b.Cluster)).Should(BeProvisioned())
			Expect(b.ConfigMap("location")()).To(HaveKeyWithValue("value", "bucket-7"))
		})

		It("heal for an answer that came while the manager was down, and are watched again", func(ctx SpecContext) {
			b.apply(ctx, crd+claim)
			app := s.Profile(ctx, "app", s.Chart(chartOf("backup", location)), s.Chart(chartOf("other", gated("later", "source"))))
			Eventually(app.On(b.Cluster)).Should(BeProvisioned())

			s.Manager.Kill()
			b.patch(ctx, apiVersion, "BucketClaim", "backups", filled)
			Expect(s.Manager.Start(ctx)).To(Succeed())
			Eventually(b.ConfigMap("location")).Should(HaveKeyWithValue("value", "bucket-7"))

			b.put(ctx, "source", "value: now")
			Eventually(b.ConfigMap("later")).Should(HaveKeyWithValue("value", "now"))
		})
	})

	It("leave at rest the charts that read their own output, or tell the time", func(ctx SpecContext) {
		charts := map[string]string{
			"password": `{{ $old := lookup "v1" "Secret" .Release.Namespace "password" | dig "data" "password" "" }}
apiVersion: v1
kind: Secret
metadata: {name: password}
data: {password: {{ $old | default (randAlphaNum 20 | b64enc) | quote }} }`,
			"random": `{{ $_ := lookup "v1" "ConfigMap" .Release.Namespace "random" }}` + "\n" +
				b.configMap("random", `id: "{{ uuidv4 }}", time: "{{ now.UnixNano }}", revision: "{{ .Release.Revision }}"`),
			"absent": `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "absent") }}` + "\n" + b.configMap("absent", "made: once") + "{{ end }}",
			"nodes":  b.configMap("nodes", `count: "{{ len (lookup "v1" "Node" "" "").items }}"`),
		}
		node := "apiVersion: v1\nkind: Node\nmetadata: {name: " + s.Name("node") + "}"
		b.apply(ctx, node)
		DeferCleanup(b.delete, "v1", "Node", s.Name("node"))
		options := []Option{b.fence(ctx)}
		for name, template := range charts {
			options = append(options, s.Chart(chartOf(name, template)))
		}
		app := s.Profile(ctx, "app", options...)
		Eventually(app.On(b.Cluster)).Should(BeProvisioned())
		password := Must(b.field("v1", "Secret", "password", "data", "password")())

		b.patch(ctx, "v1", "Node", s.Name("node"), `{"metadata": {"annotations": {"heartbeat": "1"}}}`)
		b.patch(ctx, "v1", "ConfigMap", "random", `{"metadata": {"annotations": {"seen": "1"}}}`)
		b.awaitPass(ctx)
		b.expectRestAcrossRestart(ctx, app)
		for name := range charts {
			Expect(b.Revisions(name)()).To(Equal(1), name)
		}
		Expect(b.ConfigMap("absent")()).To(HaveKey("made"))
		Expect(b.field("v1", "Secret", "password", "data", "password")()).To(Equal(password))
		b.expectUntold(ctx, app, password.(string))
	})

	It("report a hit that became a miss, and an answer that would drop an object, and act on neither", func(ctx SpecContext) {
		b.put(ctx, "vanishing", "value: first")
		b.put(ctx, "emptying", "value: first")
		app := s.Profile(ctx, "app", s.Chart(chartOf("one", gated("one", "vanishing"))), s.Chart(chartOf("two", gated("two", "emptying"))))
		Eventually(app.On(b.Cluster)).Should(BeProvisioned())

		b.delete(ctx, "v1", "ConfigMap", "vanishing")
		b.put(ctx, "emptying", "")
		Eventually(app.On(b.Cluster)).Should(And(BeProvisioned(),
			haveConditionSaying(v1alpha1.ConditionLookupsResolved, "no longer finds anything"),
			haveConditionSaying(v1alpha1.ConditionLookupsResolved, "would remove ConfigMap "+b.Target+"/two")))
		for _, name := range []string{"one", "two"} {
			Expect(b.ConfigMap(name)()).To(HaveKeyWithValue("value", "first"))
			Expect(b.Revisions(name)()).To(Equal(1))
		}
	})

	It("are not followed with lookupPolicy Ignore", func(ctx SpecContext) {
		ignore := func(chart *v1alpha1.HelmChart) { chart.LookupPolicy = v1alpha1.LookupIgnore }
		app := s.Profile(ctx, "app", s.Chart(chartOf("deaf", gated("deaf", "source")), ignore), s.Chart(chartOf("alert", gated("alert", "source"))))
		Eventually(app.On(b.Cluster)).Should(BeProvisioned())

		b.put(ctx, "source", "value: now")
		Eventually(b.ConfigMap("alert")).Should(HaveKey("value"))
		Expect(b.ConfigMap("deaf")()).To(BeGone())
	})

	It("stay listed as empty while the release's next version is broken", func(ctx SpecContext) {
		chart := chartOf("app", gated("app", "source"))
		app := s.Profile(ctx, "app", s.Chart(chart))
		Eventually(app.On(b.Cluster)).Should(HaveCondition(v1alpha1.ConditionLookupsResolved, metav1.ConditionFalse))

		for reason, edit := range map[string]Option{
			"no such key":  s.Chart(chart, Values("a: {{ .Cluster.absent }}")),
			"chart broken": s.Chart(chart.WithVersion("2.0.0").WithTemplate("bad.yaml", `{{ fail "chart broken" }}`)),
		} {
			before := Must(app.On(b.Cluster)()).Generation
			app.Edit(ctx, edit)
			Eventually(app.On(b.Cluster)).Should(And(HaveField("Generation", BeNumerically(">", before)), HavePhase(v1alpha1.PhaseFailed)))
			Expect(app.On(b.Cluster)()).To(HaveCondition(v1alpha1.ConditionLookupsResolved, metav1.ConditionFalse), reason)
		}
	})
})
