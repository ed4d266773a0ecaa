package integration_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("maxUpdate", func() {
	var clusters []*Cluster
	var app *Profile
	having := func(name, key, value string) func() int {
		return func() (count int) {
			for _, c := range clusters {
				if Must(c.ConfigMap(name)())[key] == value {
					count++
				}
			}
			return count
		}
	}
	withReason := func(reason string) func() int {
		return func() (count int) {
			for _, c := range clusters {
				if Must(HaveReason(reason).Match(Must(app.On(c)()))) {
					count++
				}
			}
			return count
		}
	}

	BeforeEach(func(ctx SpecContext) {
		clusters = []*Cluster{s.Cluster(ctx, "a"), s.Cluster(ctx, "b"), s.Cluster(ctx, "c")}
		app = s.Profile(ctx, "app", Spec("{maxUpdate: 1, wait: true}"), s.Manifests(ctx, "app", ConfigMapDoc("raw", "1")), s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
		Eventually(withReason(v1alpha1.ReasonProvisioned)).Should(Equal(3))
	})

	It("halts an edit of the spec at the first cluster that fails, and goes on once it is fixed", func(ctx SpecContext) {
		app.Edit(ctx, s.Chart(fleet.ConfigMapChart("app", "2.0.0").WithTemplate("bad.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, data: {'not a key': a}}")))
		Eventually(withReason(v1alpha1.ReasonRolloutPending)).Should(Equal(2))
		Eventually(app.Get).Should(HaveField("Status.Failed", BeEquivalentTo(1)))
		Expect(s.Manager.Restart(ctx)).To(Succeed())
		Consistently(having("app", "version", "1.0.0"), "2s").Should(BeNumerically(">=", 2))

		app.Edit(ctx, s.Chart(fleet.ConfigMapChart("app", "2.0.1")))
		Eventually(having("app", "version", "2.0.1")).Should(Equal(3))
	})

	It("halts an edit of a ConfigMap at the first cluster that is unhealthy, and a revert touches no other", func(ctx SpecContext) {
		const unready = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: slow, namespace: '" + Target +
			"'}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}"
		for _, c := range clusters {
			DeferCleanup(c.Kubelet.Hold(fleet.Workload{Kind: "Deployment", Namespace: c.Target, Name: "slow"}))
			c.Proxy.ResetLog()
		}
		s.Manifests(ctx, "app", ConfigMapDoc("raw", "bad")+unready)
		Eventually(withReason(v1alpha1.ReasonObjectNotReady)).Should(Equal(1))
		Eventually(withReason(v1alpha1.ReasonRolloutPending)).Should(Equal(2))
		Consistently(having("raw", "value", "bad")).Should(Equal(1))

		s.Manifests(ctx, "app", ConfigMapDoc("raw", "1"))
		Eventually(withReason(v1alpha1.ReasonProvisioned)).Should(Equal(3))
		Expect(slices.DeleteFunc(slices.Clone(clusters), func(c *Cluster) bool { return len(c.Proxy.Writes()) == 0 })).To(HaveLen(1))

		s.Manifests(ctx, "app", ConfigMapDoc("raw", "2"))
		Eventually(having("raw", "value", "2")).Should(Equal(3))
	})

	It("passes over an offline cluster, which is no success and catches up", func(ctx SpecContext) {
		clusters[0].Proxy.Cut()
		s.Manifests(ctx, "app", ConfigMapDoc("raw", "2"))
		Eventually(having("raw", "value", "2")).Should(Equal(2))
		Eventually(app.On(clusters[0])).Should(HaveReason(v1alpha1.ReasonClusterUnreachable))
		Eventually(app.Get).Should(And(HaveField("Status.Provisioned", BeEquivalentTo(2)), HaveField("Status.Waiting", BeEquivalentTo(1))))
		clusters[0].Proxy.Heal()
		Eventually(having("raw", "value", "2")).Should(Equal(3))
	})
})

var _ = Describe("DryRun", func() {
	It("shows what would change, hides secret values and writes nothing", func(ctx SpecContext) {
		a := s.Cluster(ctx, "a")
		chart := fleet.ConfigMapChart("app", "1.0.0").WithTemplate("secret.yaml",
			"{apiVersion: v1, kind: Secret, metadata: {name: chart}, stringData: {password: '{{ .Values.password }}'}}")
		content := func(version string, more string) []Option {
			secret := fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: raw, namespace: %s}, stringData: {password: raw-passphrase-%s}}\n", a.Target, version)
			return []Option{
				Spec("policyRefs: []"), s.Manifests(ctx, "v"+version, ConfigMapDoc("raw", version)+secret+more),
				s.Chart(chart, Values("{message: '"+version+"', password: chart-passphrase-"+version+"}")),
			}
		}
		var app *Profile
		changes := func() (lines []string) {
			summary := Must(app.On(a)())
			if !Must(HaveReason(v1alpha1.ReasonDryRun).Match(summary)) {
				return nil
			}
			for _, change := range summary.Status.DryRun.Changes {
				lines = append(lines, change.Action+" "+change.Object+"\n"+change.Diff)
			}
			return lines
		}
		change := func(action, kind, name, text string) OmegaMatcher {
			return And(HavePrefix(fmt.Sprintf("%s %s %s/%s\n", action, kind, a.Target, name)), ContainSubstring(text))
		}

		app = s.Profile(ctx, "app", append(content("1", ConfigMapDoc("old", "1")), Spec("syncMode: DryRun"))...)
		Eventually(changes).Should(And(HaveLen(5), HaveEach(HavePrefix("Create "))))
		Expect(changes()).NotTo(ContainElement(ContainSubstring("passphrase")))
		Expect(a.Proxy.Writes()).To(BeEmpty())

		app.Edit(ctx, Spec("syncMode: Continuous"))
		Eventually(app.On(a)).Should(And(HaveReason(v1alpha1.ReasonProvisioned), HaveField("Status.DryRun", BeNil())))
		a.Proxy.ResetLog()
		app.Edit(ctx, append(content("2", ""), Spec("syncMode: DryRun"))...)
		Eventually(changes).Should(ConsistOf(
			change("Update", "ConfigMap", "raw", `+  value: "2"`), change("Update", "ConfigMap", "app", `+  message: "2"`),
			change("Update", "Secret", "raw", "hidden, changed"), change("Update", "Secret", "chart", "hidden, changed"),
			change("Delete", "ConfigMap", "old", ""),
		))
		Expect(changes()).NotTo(ContainElement(Or(ContainSubstring("passphrase"), ContainSubstring(base64.StdEncoding.EncodeToString([]byte("raw-passphrase-"))))))

		By("naming the owner of what another profile has")
		owner := app
		app = s.Profile(ctx, "other", append(content("2", ""), Spec("syncMode: DryRun"))...)
		Eventually(changes).Should(And(HaveLen(3), HaveEach(And(HavePrefix("Conflict "), ContainSubstring(owner.Name)))))

		for _, p := range []*Profile{app, owner} {
			p.Delete(ctx)
			Eventually(p.Get).Should(BeGone())
		}
		Expect(a.Proxy.Writes()).To(BeEmpty())
	})
})

var _ = Describe("A fleet-wide removal", func() {
	var clusters []*Cluster
	var base, app *Profile
	start := func(ctx context.Context, guard string) {
		GinkgoHelper()
		clusters = []*Cluster{s.Cluster(ctx, "a", inGroup("prod")), s.Cluster(ctx, "b", inGroup("prod"))}
		base = s.Profile(ctx, "base", NoSelector, s.Manifests(ctx, "base", ConfigMapDoc("base", "1")))
		app = s.Profile(ctx, "app", onlyGroup("prod"), DependsOn(base), Spec(guard), s.Chart(fleet.ConfigMapChart("app", "1.0.0")))
		for _, c := range clusters {
			Eventually(app.On(c)).Should(BeProvisioned())
			c.Proxy.ResetLog()
		}
	}
	expectHeld := func() {
		GinkgoHelper()
		Eventually(app.Get).Should(HaveField("Status.PendingApproval", Not(BeNil())))
		Consistently(func() int { return len(clusters[0].Proxy.Writes()) + len(clusters[1].Proxy.Writes()) }).Should(BeZero())
	}
	approve := func(ctx context.Context) {
		GinkgoHelper()
		profile := Must(app.Get())
		s.SetAnnotation(ctx, profile, v1alpha1.AnnotationApproveReason, new("planned"))
		s.SetAnnotation(ctx, profile, v1alpha1.AnnotationApprove, new(profile.GetStatus().PendingApproval.Token))
		for _, c := range clusters {
			Eventually(base.On(c)).Should(BeGone())
			Expect(c.DeletedNames("configmaps")).To(Equal([]string{"app", "base"}))
		}
	}

	It("by a mistyped selector waits for approval, and costs nothing to undo", func(ctx SpecContext) {
		start(ctx, "maxWithdraw: 1")
		app.Edit(ctx, onlyGroup("prdo"))
		expectHeld()
		app.Edit(ctx, onlyGroup("prod"))
		Eventually(app.Get).Should(HaveField("Status.PendingApproval", BeNil()))

		app.Edit(ctx, onlyGroup("none"))
		Expect(s.Manager.Restart(ctx)).To(Succeed())
		expectHeld()
		approve(ctx)
	})

	It("of a profile with deletionProtection waits for approval", func(ctx SpecContext) {
		start(ctx, "deletionProtection: true")
		app.Delete(ctx)
		expectHeld()
		approve(ctx)
		Eventually(app.Get).Should(BeGone())
	})
})
