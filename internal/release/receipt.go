package release

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/davit-dev/davit/internal/object"
)

// receipt names a version of an object that was the release's, and free to be deleted. A delete
// that is conditional on it needs no read first: the server refuses it if anything has changed.
type receipt struct {
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion"`
}

// receipts are keyed by the text of an object's reference. Losing one costs a read.
type receipts map[string]receipt

// note keeps the receipt of an object as the server last showed it, if one would be safe and of use.
func (r receipts) note(ref object.Ref, live metav1.Object, holder string) {
	switch {
	case live == nil, !heldBy(live, holder), live.GetDeletionTimestamp() != nil, object.Retained(ref, live.GetAnnotations(), false):
	case !scheme.Scheme.IsGroupRegistered(ref.Group):
		// An aggregated API may ignore the condition.
	case live.GetGeneration() > 0:
		// Its controller is about to write a status, which would void the receipt.
	default:
		r[ref.String()] = receipt{UID: live.GetUID(), ResourceVersion: live.GetResourceVersion()}
	}
}
