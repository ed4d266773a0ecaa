package integration_test

import (
	"encoding/base64"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("The lookups of Davit's own templates", func() {
	var b *bystander
	BeforeEach(func(ctx SpecContext) { b = newBystander(ctx) })

	valueOf := func(name string) string {
		return `lookup "v1" "ConfigMap" "` + b.Target + `" "` + name + `" | dig "data" "value" ""`
	}

	It("make only the source or release that requires an answer wait, with its message", func(ctx SpecContext) {
		app := s.Profile(ctx, "app",
			s.Manifests(ctx, "needy", b.configMap("needy", `value: {{ `+valueOf("bucket")+` | required "no bucket yet" }}`)),
			s.Manifests(ctx, "free", b.configMap("free", "value: here")),
			s.Chart(fleet.ConfigMapChart("chart", "1.0.0"), Values(`message: {{ `+valueOf("bucket")+` | required "no name for the chart" }}`)))
		Eventually(app.On(b.Cluster)).Should(And(HavePhase(v1alpha1.PhaseWaiting), HaveReason(v1alpha1.ReasonValueRequired),
			Mention("no bucket yet", "no name for the chart"), HaveCondition(v1alpha1.ConditionLookupsResolved, metav1.ConditionFalse)))
		Expect(b.ConfigMap("free")()).To(HaveKey("value"))

		for _, value := range []string{"first", "second"} {
			b.put(ctx, "bucket", "value: "+value)
			Eventually(b.ConfigMap("needy")).Should(HaveKeyWithValue("value", value))
			Eventually(b.ConfigMap("chart")).Should(HaveKeyWithValue("message", value))
		}
		Eventually(app.On(b.Cluster)).Should(And(BeProvisioned(), HaveCondition(v1alpha1.ConditionLookupsResolved, metav1.ConditionTrue)))
	})

	It("come to rest with a kept password, random output, and an object that is created if absent", func(ctx SpecContext) {
		app := s.Profile(ctx, "app", b.fence(ctx),
			s.Manifests(ctx, "password", b.configMap("password", `value: "{{ `+valueOf("password")+` | default (randAlphaNum 20) }}"`)),
			s.Manifests(ctx, "random", `{{ $_ := `+valueOf("random")+" }}\n"+b.configMap("random", `value: "{{ uuidv4 }} {{ now.UnixNano }}"`)),
			s.Manifests(ctx, "absent", `{{ if not (`+valueOf("absent")+") }}\n"+b.configMap("absent", "value: once")+"{{ end }}"))
		Eventually(app.On(b.Cluster)).Should(BeProvisioned())
		first := map[string]map[string]string{}
		for _, name := range []string{"password", "random", "absent"} {
			first[name] = Must(b.ConfigMap(name)())
		}

		b.awaitPass(ctx)
		b.expectRestAcrossRestart(ctx, app)
		for name, data := range first {
			Expect(b.ConfigMap(name)()).To(And(HaveKey("value"), Equal(data)), name)
		}
	})

	It("change nothing when a hit becomes a miss, also while a sibling is still waiting", func(ctx SpecContext) {
		b.put(ctx, "source", "value: first")
		app := s.Profile(ctx, "app",
			s.Manifests(ctx, "copy", b.configMap("copy", `value: "{{ `+valueOf("source")+` }}"`)),
			s.Manifests(ctx, "waiting", `{{ `+valueOf("never")+` | required "still waiting" }}`),
			s.Chart(fleet.ConfigMapChart("chart", "1.0.0"), Values(`message: "{{ `+valueOf("source")+` }}"`)))
		Eventually(app.On(b.Cluster)).Should(Mention("still waiting"))
		Eventually(b.ConfigMap("chart")).ShouldNot(BeGone())

		b.delete(ctx, "v1", "ConfigMap", "source")
		Eventually(app.On(b.Cluster)).Should(haveConditionSaying(v1alpha1.ConditionLookupsResolved, "/source"))
		Expect(app.On(b.Cluster)()).To(haveConditionSaying(v1alpha1.ConditionLookupsResolved, "is left as it is"))
		Expect(b.ConfigMap("copy")()).To(HaveKeyWithValue("value", "first"))
		Expect(b.ConfigMap("chart")()).To(HaveKeyWithValue("message", "first"))
	})

	It("drop no object of a source or a release, until the profile itself changes", func(ctx SpecContext) {
		b.put(ctx, "switch", "value: wanted")
		optional := `{{ if eq (` + valueOf("switch") + `) "wanted" }}` + "\n" + b.configMap("raw", "a: b") + "{{ end }}\n"
		chart := fleet.NewChart("chart", "1.0.0").WithTemplate("all.yaml", `{{ if eq .Values.mode "wanted" }}`+"\n"+b.configMap("helm", "a: b")+"{{ end }}")
		values := `mode: {{ ` + valueOf("switch") + ` }}`
		app := s.Profile(ctx, "app", b.fence(ctx), s.Manifests(ctx, "raw", optional), s.Chart(chart, Values(values)))
		Eventually(app.On(b.Cluster)).Should(BeProvisioned())

		b.put(ctx, "switch", "value: unwanted")
		b.awaitPass(ctx)
		Expect(b.ConfigMap("raw")()).To(HaveKey("a"))
		Expect(b.ConfigMap("helm")()).To(HaveKey("a"))
		Eventually(app.On(b.Cluster)).Should(And(BeProvisioned(), haveConditionSaying(v1alpha1.ConditionLookupsResolved, "would remove")))

		s.Manifests(ctx, "raw", optional+b.configMap("more", "a: b"))
		app.Edit(ctx, s.Chart(chart, Values(values+"\nmore: true")))
		Eventually(b.ConfigMap("raw")).Should(BeGone())
		Eventually(b.ConfigMap("helm")).Should(BeGone())
	})

	It("keep a looked-up secret out of status, events and the log when an error quotes it", func(ctx SpecContext) {
		const secret = "hunter2 is not a label!"
		b.apply(ctx, "apiVersion: v1\nkind: Secret\nmetadata: {name: key, namespace: "+Target+"}\nstringData: {key: "+secret+"}")
		key := `(lookup "v1" "Secret" "` + b.Target + `" "key").data.key | b64dec`
		app := s.Profile(ctx, "app",
			s.Manifests(ctx, "label", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: "+Target+`, labels: {key: "{{ `+key+` }}"}}`),
			s.Chart(fleet.NewChart("chart", "1.0.0").WithTemplate("all.yaml", `{{ `+key+` | printf "chart saw %s" | fail }}`)))
		Eventually(app.On(b.Cluster)).Should(And(HavePhase(v1alpha1.PhaseFailed), Mention("metadata.labels", "chart saw")))
		Eventually(ctx, s.EventTexts).Should(ContainElement(ContainSubstring("metadata.labels")))
		b.expectUntold(ctx, app, "hunter2", base64.StdEncoding.EncodeToString([]byte(secret)))
	})
})
