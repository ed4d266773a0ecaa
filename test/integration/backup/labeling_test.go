package backup_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("Labelling", func() {
	It("leaves alone the labels of another cluster on the same API server", func(ctx SpecContext) {
		a, b := s.ClusterOn(ctx, 0, "a"), s.ClusterOn(ctx, 0, "b")
		label := func(c *Cluster) *Profile {
			putConfigMap(ctx, c, c.Target, "settings", "kept", "")
			profile := s.Profile(ctx, c.Name, backUp(c.Target), func(spec *v1alpha1.ProfileSpec) {
				spec.ClusterSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"target": c.Target}}
			})
			Eventually(configOf(c)).Should(have(v1alpha1.ConditionLabeled, metav1.ConditionTrue, "Labeled"))
			return profile
		}
		writesIn := func(by, of *Cluster) []fleet.Request {
			return by.Proxy.Requests(fleet.Match{Writes: true, Namespace: of.Target, Name: "settings"})
		}
		label(a)
		second := label(b)
		Expect(writesIn(b, a)).To(BeEmpty())

		second.Delete(ctx)
		Eventually(second.Get).Should(BeGone())
		Expect(find(ctx, b, "v1", "ConfigMap", b.Target, "settings").GetLabels()).To(BeEmpty())
		Expect(find(ctx, a, "v1", "ConfigMap", a.Target, "settings").GetLabels()).To(HaveKeyWithValue(v1alpha1.LabelRestore, "true"))
		Expect(writesIn(a, a)).To(HaveLen(1))
		Expect(writesIn(a, b)).To(BeEmpty())
	})
})
