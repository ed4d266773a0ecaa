package sveltos

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/placement"
)

func (i *item) profile() map[string]any {
	i.modernizeSelector()
	i.reviewHelmOptions()
	var spec v1alpha1.ProfileSpec
	// An unknown field is an error that leaves the known ones read.
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(i.spec, &spec, true)
	refused := refusedFields(&spec)
	for _, field := range refused {
		i.refuse("%s; change that, and import it again", field)
	}
	if err != nil {
		if len(refused) == 0 {
			i.refuse("Davit cannot read its spec: %s", err)
		}
		return nil
	}
	refs, _ := i.spec["clusterRefs"].([]any)
	for n, ref := range spec.ClusterRefs {
		if fields, ok := refs[n].(map[string]any); ok && ref.ID().Kind == v1alpha1.KindManagedCluster {
			fields["apiVersion"], fields["kind"] = v1alpha1.GroupVersion.String(), string(v1alpha1.KindManagedCluster)
		}
	}
	if owners := i.from.GetOwnerReferences(); len(owners) > 0 {
		i.note("%s %s made it, and will not update the copy", owners[0].Kind, owners[0].Name)
	}
	if spec.StopMatchingBehavior == v1alpha1.LeavePolicies {
		i.note("it has LeavePolicies; if that was set only for the cutover, take it out of the copy")
	}
	if v1alpha1.IsPaused(i.from) {
		i.note("it was paused in Sveltos too, so its spec may be ahead of its clusters")
	}
	if spec.SyncMode == v1alpha1.SyncOneTime {
		i.note("it is OneTime, and Davit will apply its present spec once more")
	}
	if tenant := placement.TenantOf(&v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Labels: i.from.GetLabels()}}); tenant != nil {
		i.note("Davit acts as ServiceAccount %s/%s on each cluster and reads no RoleRequest; bind that account's roles there", tenant.Namespace, tenant.Name)
	}
	return i.spec
}

// modernizeSelector reads the string that v1alpha1 had for a selector.
func (i *item) modernizeSelector() {
	written, isString := i.spec["clusterSelector"].(string)
	if !isString {
		return
	}
	delete(i.spec, "clusterSelector")
	selector, err := metav1.ParseToLabelSelector(written)
	if err == nil {
		i.spec["clusterSelector"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(selector)
	}
	if err != nil {
		i.refuse("its clusterSelector %q cannot be converted: %s", written, err)
	}
}

// reviewHelmOptions drops the option that Sveltos fills in by default and Davit refuses, and names the other refused ones.
func (i *item) reviewHelmOptions() {
	// What Sveltos fills in.
	const recoverByDefault = 5
	charts, _ := i.spec["helmCharts"].([]any)
	for _, entry := range charts {
		chart, _ := entry.(map[string]any)
		recovery := []string{"options", "installOptions", "recoverAfterConsecutiveFailures"}
		if after, set, _ := unstructured.NestedInt64(chart, recovery...); set && after != recoverByDefault {
			i.note("release %v loses recoverAfterConsecutiveFailures: Davit retries a failed install in place", chart["releaseName"])
		}
		unstructured.RemoveNestedField(chart, recovery...)
		for _, option := range []string{"options.dependencyUpdate", "options.upgradeOptions.recreate"} {
			if on, _, _ := unstructured.NestedBool(chart, strings.Split(option, ".")...); on {
				i.refuse("release %v sets %s, which is not supported; change that, and import it again", chart["releaseName"], option)
			}
		}
	}
}

// refusedFields names what Davit's API would refuse. Dropping it would change where, or how safely, content is deployed.
func refusedFields(spec *v1alpha1.ProfileSpec) []string {
	var found []string
	if len(spec.SetRefs) > 0 {
		found = append(found, "setRefs is not supported: use clusterSelector or clusterRefs")
	}
	for _, chart := range spec.HelmCharts {
		if v := chart.SignatureVerification; v != nil && (v.Provider == "Keyless" || len(v.MatchOIDCIdentity) > 0) {
			found = append(found, fmt.Sprintf("release %s uses Keyless signatures, which are not supported: use PublicKey", chart.ReleaseName))
		}
	}
	for _, check := range slices.Concat(spec.ValidateHealths, spec.PreDeployChecks, spec.PreDeleteChecks, spec.PostDeleteChecks) {
		if check.MetricSource != nil || len(check.MetricQueries) > 0 {
			found = append(found, fmt.Sprintf("check %s uses metricQueries, which are not supported: use a jobCheck", check.Name))
		}
	}
	return found
}
