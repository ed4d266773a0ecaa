package restorer

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/davit-dev/davit/api/v1alpha1"
)

func TestEachWantedObjectIsInExactlyOneWave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		orders := rapid.SliceOf(rapid.SampledFrom([]int{0, 5, 10, 99})).Draw(t, "orders")
		spec := &v1alpha1.ClusterRestoreSpec{
			Unlabeled: rapid.SampledFrom([]v1alpha1.UnlabeledPolicy{v1alpha1.UnlabeledRestore, v1alpha1.UnlabeledSkip}).Draw(t, "unlabeled"),
			Waves:     rapid.SliceOfN(rapid.Just(v1alpha1.RestoreWave{Order: 10}), 0, 1).Draw(t, "waves"),
		}
		object := labels.Set{}
		if value := rapid.SampledFrom([]string{"", "true", "false"}).Draw(t, "restore"); value != "" {
			object[v1alpha1.LabelRestore] = value
		}
		if value := rapid.SampledFrom([]string{"", "00", "05", "5", "10", "42", "soon"}).Draw(t, "order"); value != "" {
			object[v1alpha1.LabelRestoreOrder] = value
		}
		var plan []v1alpha1.WaveStatus
		for _, name := range waveNames(orders, spec.Waves) {
			plan = append(plan, v1alpha1.WaveStatus{Name: name})
		}
		g.Expect(slices.IsSorted(ordersOf(plan))).To(BeTrue())

		var selectedBy []string
		for _, wave := range append(ordersOf(plan), waveRest) {
			restore := restoreSpec(spec, wave, plan)
			selectors := restore.OrLabelSelectors
			if restore.LabelSelector != nil {
				g.Expect(selectors).To(BeEmpty(), "Velero refuses both kinds of selector together")
				selectors = append(selectors, *restore.LabelSelector)
			}
			if slices.ContainsFunc(selectors, func(s metav1.LabelSelector) bool {
				selector, err := metav1.LabelSelectorAsSelector(&s)
				g.Expect(err).NotTo(HaveOccurred())
				return selector.Matches(object)
			}) {
				selectedBy = append(selectedBy, wave)
			}
		}
		switch order := object[v1alpha1.LabelRestoreOrder]; {
		case object[v1alpha1.LabelRestore] == "false", len(object) == 0 && spec.Unlabeled == v1alpha1.UnlabeledSkip:
			g.Expect(selectedBy).To(BeEmpty())
		case slices.Contains(ordersOf(plan), order):
			g.Expect(selectedBy).To(ConsistOf(order))
		default:
			g.Expect(selectedBy).To(ConsistOf(waveRest))
		}
	})
}

func TestARestoreOfNothingFails(t *testing.T) {
	p := &pass{spec: &v1alpha1.ClusterRestoreSpec{BackupName: "b"}, status: &v1alpha1.ClusterRestoreStatus{
		Waves: []v1alpha1.WaveStatus{{Name: waveCRDs, Items: 3}, {Name: "10"}, {Name: waveRest}},
	}}
	restore := &v1alpha1.ClusterRestore{}
	Report(restore, p.scrubbed(p.check(t.Context(), &p.status.Waves[2], nil)), p.Now)
	NewWithT(t).Expect(restore.Status).To(And(
		HaveField("Phase", v1alpha1.RestoreFailed),
		HaveField("Conditions", HaveEach(HaveField("Reason", ReasonNothingRestored))),
	))
}
