package restorer

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/internal/backup/labeling"
	"github.com/davit-dev/davit/internal/backup/velero"
)

// The waves that are not an order.
const (
	waveCRDs          = "crds"
	waveMissingStamps = "missing-stamps"
	waveRest          = "rest"
	waveStamps        = "stamps"
)

// waveNames returns the plan. Stamps are lowered last, so that no migration runs before its data is back.
// Those that the target lacks come first: if a wave fails, data with no stamp would go through every step again.
func waveNames(orders []int, waves []v1alpha1.RestoreWave) []string {
	var names []string
	for _, order := range orders {
		names = append(names, labeling.FormatOrder(order))
	}
	for _, wave := range waves {
		names = append(names, labeling.FormatOrder(int(wave.Order)))
	}
	slices.Sort(names)
	return slices.Concat([]string{waveCRDs, waveMissingStamps}, slices.Compact(names), []string{waveRest, waveStamps})
}

func isOrder(wave string) bool { return wave != waveCRDs && wave != waveRest && !setsStamps(wave) }

func setsStamps(wave string) bool { return wave == waveMissingStamps || wave == waveStamps }

// holdsData reports whether the wave restores the user's objects.
func holdsData(wave string) bool { return isOrder(wave) || wave == waveRest }

// restoreSpec selects the objects of one wave. No object is in two of them.
func restoreSpec(spec *v1alpha1.ClusterRestoreSpec, wave string, plan []v1alpha1.WaveStatus) velero.RestoreSpec {
	if wave == waveCRDs {
		return crdSpec(spec)
	}
	restore := velero.RestoreSpec{
		BackupName:             spec.BackupName,
		IncludedNamespaces:     spec.Namespaces,
		NamespaceMapping:       spec.NamespaceMapping,
		ExistingResourcePolicy: strings.ToLower(string(spec.ExistingResourcePolicy)),
		ExcludedResources: []string{
			velero.CRDResource,
			// These would make the target write to the source's prefix.
			"schedules.velero.io", "backupstoragelocations.velero.io", "volumesnapshotlocations.velero.io",
			// These describe the source's control plane.
			"leases.coordination.k8s.io", "ipaddresses.networking.k8s.io", "servicecidrs.networking.k8s.io",
		},
	}
	// With namespaces it stays unset, which brings a claim's volume and no other cluster-scoped object.
	// Without, it must be set, since one excluded namespace would turn them all off.
	if len(spec.Namespaces) == 0 {
		restore.ExcludedNamespaces = []string{spec.VeleroNamespace, v1alpha1.SystemNamespace}
		restore.IncludeClusterResources = new(true)
	}
	wanted := requirement(v1alpha1.LabelRestore, metav1.LabelSelectorOpNotIn, "false")
	if wave != waveRest {
		restore.LabelSelector = new(selector(wanted, requirement(v1alpha1.LabelRestoreOrder, metav1.LabelSelectorOpIn, wave)))
		return restore
	}
	rest := []metav1.LabelSelectorRequirement{wanted}
	if orders := ordersOf(plan); len(orders) > 0 {
		rest = append(rest, requirement(v1alpha1.LabelRestoreOrder, metav1.LabelSelectorOpNotIn, orders...))
	}
	if spec.Unlabeled != v1alpha1.UnlabeledSkip {
		restore.LabelSelector = new(selector(rest...))
		return restore
	}
	for _, label := range []string{v1alpha1.LabelRestore, v1alpha1.LabelRestoreOrder} {
		restore.OrLabelSelectors = append(restore.OrLabelSelectors, selector(append(slices.Clone(rest), requirement(label, metav1.LabelSelectorOpExists))...))
	}
	return restore
}

// crdSpec takes every CRD, whatever its labels, since an object does not bring its
// own. It updates none: the target's operators and Velero may be newer than the backup.
func crdSpec(spec *v1alpha1.ClusterRestoreSpec) velero.RestoreSpec {
	return velero.RestoreSpec{
		BackupName:              spec.BackupName,
		IncludedResources:       []string{velero.CRDResource},
		IncludeClusterResources: new(true),
		ExistingResourcePolicy:  "none",
		LabelSelector: new(selector(
			requirement("component", metav1.LabelSelectorOpNotIn, "velero"),
			requirement(backup.LabelPurpose, metav1.LabelSelectorOpDoesNotExist),
		)),
	}
}

func ordersOf(plan []v1alpha1.WaveStatus) []string {
	var orders []string
	for i := range plan {
		if isOrder(plan[i].Name) {
			orders = append(orders, plan[i].Name)
		}
	}
	return orders
}

func requirement(key string, operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
}

func selector(requirements ...metav1.LabelSelectorRequirement) metav1.LabelSelector {
	return metav1.LabelSelector{MatchExpressions: requirements}
}
