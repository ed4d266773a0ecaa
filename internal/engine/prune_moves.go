package engine

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/davit-dev/davit/internal/object"
	"github.com/davit-dev/davit/internal/record"
)

// movedToRelease reports whether one of the profile's own charts holds the object now.
func (p *pass) movedToRelease(ctx context.Context, site *site, live *unstructured.Unstructured) (bool, error) {
	marked := object.ReleaseOf(live)
	adopter := record.Release{Namespace: marked.Namespace, Name: marked.Name}
	if adopter.Name == "" || !p.plan.wanted(site).Has(adopter.Ref()) {
		return false, nil
	}
	// The marks alone may be left from a time before the object moved to a manifest.
	objects, err := p.engine.helm.Objects(ctx, p.helmTarget(), adopter.Namespace, adopter.Name)
	return object.NewSet(object.RefsOf(objects)...).Has(object.RefOf(live)), err
}

// movedToOtherSite reports whether the object changed between Local and Remote
// on a management cluster that manages itself, where both are one place.
func (p *pass) movedToOtherSite(from *site, ref object.Ref) bool {
	for _, to := range p.sites() {
		if uid := to.own.SystemUID(); to != from && uid != "" && uid == from.own.SystemUID() && p.plan.wanted(to).Has(ref) {
			return true
		}
	}
	return false
}

// livesIn reports whether container is a Namespace or a CRD whose deletion would take wanted content along.
func (pl plan) livesIn(site *site, container *unstructured.Unstructured) bool {
	if !object.RefOf(container).IsContainer() {
		return false
	}
	for ref := range pl.wanted(site) {
		if object.Contains(container, ref) {
			return true
		}
	}
	return false
}
