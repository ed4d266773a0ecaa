package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/internal/digest"
)

// SummaryName is the name of the profile's summary in the cluster's namespace.
func SummaryName(profile ProfileID, cluster ClusterID) string {
	const limit = 100
	return digest.Name(limit, profile.Name+"-"+cluster.Name, OwnerID(profile, cluster))
}

// OwnerID marks what the profile owns on the cluster. It holds no UID, so a
// rebuilt management cluster arrives at the same one.
func OwnerID(profile ProfileID, cluster ClusterID) string {
	return digest.Of(profile.Kind, profile.Name, cluster.Kind, cluster.Namespace, cluster.Name)
}

// NewClusterSummary returns the summary of the profile on the cluster, with its
// name, labels and finalizer, and no content yet.
func NewClusterSummary(profile ProfileID, cluster ClusterID) *ClusterSummary {
	return &ClusterSummary{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:  cluster.Namespace,
			Name:       SummaryName(profile, cluster),
			Finalizers: []string{Finalizer},
			Labels: map[string]string{
				LabelProfile:     digest.LabelValue(profile.Name),
				LabelProfileKind: string(profile.Kind),
				LabelCluster:     digest.LabelValue(cluster.Name),
				LabelClusterKind: string(cluster.Kind),
				LabelOwnerID:     OwnerID(profile, cluster),
			},
		},
		Spec: ClusterSummarySpec{
			ClusterNamespace: cluster.Namespace,
			ClusterName:      cluster.Name,
			ClusterType:      cluster.Kind,
			ProfileKind:      profile.Kind,
			ProfileName:      profile.Name,
		},
	}
}

// ClusterID identifies the summary's cluster. A summary cannot reach beyond its own namespace.
func (s *ClusterSummary) ClusterID() ClusterID {
	return ClusterID{Kind: s.Spec.ClusterType, Namespace: s.Namespace, Name: s.Spec.ClusterName}
}

// ProfileID identifies the summary's profile.
func (s *ClusterSummary) ProfileID() ProfileID {
	id := ProfileID{Kind: s.Spec.ProfileKind, Name: s.Spec.ProfileName}
	if id.Kind == KindProfile {
		id.Namespace = s.Namespace
	}
	return id
}

// OwnerID marks what the summary owns on its cluster.
func (s *ClusterSummary) OwnerID() string { return OwnerID(s.ProfileID(), s.ClusterID()) }

// Canonical reports whether the summary has the name that Davit gives it. A copy under another name is not acted on.
func (s *ClusterSummary) Canonical() bool { return s.Name == SummaryName(s.ProfileID(), s.ClusterID()) }

// Provisioned reports whether status says Provisioned about the current spec.
func (s *ClusterSummary) Provisioned() bool {
	return s.Status.Phase == PhaseProvisioned && s.Status.ObservedGeneration == s.Generation
}
