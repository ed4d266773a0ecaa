package summary

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/clusters"
	"github.com/davit-dev/davit/internal/engine"
	"github.com/davit-dev/davit/internal/placement"
)

const (
	indexCluster = "summary.cluster"
	indexOwner   = "summary.owner"
	indexLocal   = "summary.local"
)

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	add := func(name string, value func(*v1alpha1.ClusterSummary) string) error {
		return indexer.IndexField(ctx, &v1alpha1.ClusterSummary{}, name, func(obj client.Object) []string {
			summary := obj.(*v1alpha1.ClusterSummary)
			if v := value(summary); v != "" && summary.Canonical() {
				return []string{v}
			}
			return nil
		})
	}
	return errors.Join(
		add(indexCluster, func(s *v1alpha1.ClusterSummary) string { return s.ClusterID().String() }),
		add(indexOwner, (*v1alpha1.ClusterSummary).OwnerID),
		add(indexLocal, func(s *v1alpha1.ClusterSummary) string {
			if engine.DeploysLocally(&s.Spec.ClusterProfileSpec) {
				return indexLocal
			}
			return ""
		}),
	)
}

// peers finds summaries in the cache.
type peers struct {
	cache, live client.Reader
	// sharded is set if the cache lacks the summaries of other shards.
	sharded bool
}

func (p peers) ByOwner(ctx context.Context, owner string) (*v1alpha1.ClusterSummary, error) {
	found, err := list(ctx, p.cache, client.MatchingFields{indexOwner: owner})
	if err == nil && len(found) == 0 && len(validation.IsValidLabelValue(owner)) == 0 {
		// Absence lets another profile take over, so the cache's word is not enough.
		found, err = list(ctx, p.live, client.MatchingLabels{v1alpha1.LabelOwnerID: owner})
	}
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

func (p peers) OnCluster(ctx context.Context, cluster v1alpha1.ClusterID) ([]*v1alpha1.ClusterSummary, error) {
	return list(ctx, p.cache, client.MatchingFields{indexCluster: cluster.String()})
}

func (p peers) Arriving(ctx context.Context, cluster clusters.Cluster) (v1alpha1.AnyProfile, error) {
	profiles, err := p.profilesFor(ctx, cluster.Namespace)
	if err != nil {
		return nil, err
	}
	for _, profile := range profiles {
		if profile.GetSpec().SyncMode == v1alpha1.SyncDryRun || !placement.Selects(profile, placement.Cluster{ID: cluster.ID, Labels: cluster.Labels}) {
			continue
		}
		if placed, err := list(ctx, p.cache, client.MatchingFields{indexOwner: v1alpha1.OwnerID(profile.ID(), cluster.ID)}); err != nil {
			return nil, err
		} else if len(placed) == 0 {
			return profile, nil
		}
	}
	return nil, nil
}

// profilesFor returns the profiles that can reach the clusters of a namespace.
func (p peers) profilesFor(ctx context.Context, namespace string) ([]v1alpha1.AnyProfile, error) {
	var global v1alpha1.ClusterProfileList
	var local v1alpha1.ProfileList
	if err := errors.Join(
		p.cache.List(ctx, &global, client.UnsafeDisableDeepCopy),
		p.cache.List(ctx, &local, client.InNamespace(namespace), client.UnsafeDisableDeepCopy),
	); err != nil {
		return nil, fmt.Errorf("listing profiles: %w", err)
	}
	var profiles []v1alpha1.AnyProfile
	for i := range global.Items {
		profiles = append(profiles, &global.Items[i])
	}
	for i := range local.Items {
		profiles = append(profiles, &local.Items[i])
	}
	return profiles, nil
}

func (p peers) WithLocalContent(ctx context.Context) ([]*v1alpha1.ClusterSummary, error) {
	if !p.sharded {
		return list(ctx, p.cache, client.MatchingFields{indexLocal: indexLocal})
	}
	// All shards write to the one management cluster. Pages keep the fleet out of this one's memory.
	const pageSize = 500
	var found []*v1alpha1.ClusterSummary
	for next := ""; ; {
		var page v1alpha1.ClusterSummaryList
		if err := p.live.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("listing ClusterSummaries: %w", err)
		}
		for _, summary := range page.Items {
			if engine.DeploysLocally(&summary.Spec.ClusterProfileSpec) && summary.Canonical() {
				found = append(found, &summary)
			}
		}
		if next = page.Continue; next == "" {
			return found, nil
		}
	}
}

func list(ctx context.Context, reader client.Reader, selector client.ListOption) ([]*v1alpha1.ClusterSummary, error) {
	var found v1alpha1.ClusterSummaryList
	if err := reader.List(ctx, &found, selector, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ClusterSummaries: %w", err)
	}
	summaries := make([]*v1alpha1.ClusterSummary, len(found.Items))
	for i := range found.Items {
		summaries[i] = &found.Items[i]
	}
	return summaries, nil
}
