package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/fault"
	"github.com/davit-dev/davit/internal/object"
	"github.com/davit-dev/davit/internal/record"
)

const (
	// heirPoll is how often a removal asks again about a profile that may take over.
	heirPoll = time.Second
	// heirFetchGrace is how long a new summary's first downloads may hold another's removal.
	heirFetchGrace = 2 * time.Minute
)

// heir returns the owner id of the profile that takes over what this one gives up, or "".
// It waits for a profile that is about to say, as when one edit moves a cluster from one profile to another.
func (p *pass) heir(ctx context.Context, site *site, ref object.Ref) (string, error) {
	if site == p.remote && !p.allArrived {
		arriving, err := p.engine.options.Peers.Arriving(ctx, p.Cluster)
		if err != nil {
			return "", err
		} else if arriving != nil {
			return "", p.awaitHeir(ref, arriving.ID())
		}
		p.allArrived = true
	}
	candidates, err := p.candidates(ctx, site, ref)
	if err != nil {
		return "", err
	}
	for _, candidate := range candidates {
		// Asked first: a pass that ends in between has written its record by then.
		undecided := site == p.remote && p.undecided(candidate, ref)
		// Only a profile that has recorded the thing would ever remove it.
		file, err := record.Open(ctx, site.own.Client(), candidate, site.where)
		if err != nil {
			return "", fmt.Errorf("asking whether %s wants %s: %w", candidate.ProfileID(), ref, err)
		}
		if file.Claims().Has(ref) {
			return candidate.OwnerID(), nil
		}
		if undecided {
			return "", p.awaitHeir(ref, candidate.ProfileID())
		}
	}
	return "", nil
}

func (p *pass) awaitHeir(ref object.Ref, profile v1alpha1.ProfileID) error {
	p.revisit(heirPoll)
	return fault.Waitf(v1alpha1.ReasonObjectRemains, "%s stays until it is known whether %s takes it over", ref, profile)
}

// candidates returns, best first, the summaries that want the thing or have not said what they want.
func (p *pass) candidates(ctx context.Context, site *site, ref object.Ref) ([]*v1alpha1.ClusterSummary, error) {
	others, err := p.neighbours(ctx, site)
	others = slices.DeleteFunc(others, func(other *v1alpha1.ClusterSummary) bool {
		id := other.OwnerID()
		if id == p.owner || other.Spec.ClusterProfileSpec.SyncMode == v1alpha1.SyncDryRun {
			return true
		}
		// Another shard's removal may be held, and then still needs its Local content.
		silent := (!other.Spec.Withdraw || site == p.local) && !p.engine.claims.Knows(site.scope, id)
		return !silent && !p.engine.claims.Wants(site.scope, id, ref)
	})
	slices.SortFunc(others, func(a, b *v1alpha1.ClusterSummary) int {
		return cmp.Or(cmp.Compare(tierOf(a), tierOf(b)), cmp.Compare(a.Spec.ProfileKind, b.Spec.ProfileKind), cmp.Compare(a.Name, b.Name))
	})
	return others, err
}

// neighbours returns the summaries that deploy to the site. A shard has to ask the API server for the Local ones, so a pass asks once.
func (p *pass) neighbours(ctx context.Context, site *site) (_ []*v1alpha1.ClusterSummary, err error) {
	if site == p.remote {
		return p.engine.options.Peers.OnCluster(ctx, p.cluster)
	}
	if p.localPeers == nil {
		p.localPeers, err = p.engine.options.Peers.WithLocalContent(ctx)
	}
	return slices.Clone(p.localPeers), err
}

// undecided reports whether a candidate is on its way to recording what it wants. One that
// waits for a prerequisite or a check is not: that may be waiting for this very removal.
func (p *pass) undecided(other *v1alpha1.ClusterSummary, ref object.Ref) bool {
	ready := meta.FindStatusCondition(other.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case other.Spec.Withdraw:
		return false
	case ready == nil || ready.Reason == v1alpha1.ReasonProvisioning:
		return true
	case p.engine.claims.Partial(p.remote.scope, other.OwnerID()):
		return p.engine.options.Clock.Since(other.CreationTimestamp.Time) < heirFetchGrace
	default:
		return ready.Reason == v1alpha1.ReasonRolloutPending && p.engine.claims.Wants(p.remote.scope, other.OwnerID(), ref)
	}
}
