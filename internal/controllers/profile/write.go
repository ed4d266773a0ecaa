package profile

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/placement"
)

const parallelWrites = 16

// write makes a plan's writes. One that fails stops no other.
func (r *reconciler) write(ctx context.Context, writes []placement.Write) error {
	errs := make([]error, len(writes))
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for i, w := range writes {
		group.Go(func() error {
			errs[i] = r.writeSummary(ctx, w)
			return errs[i]
		})
	}
	if group.Wait() == nil {
		return nil
	}
	// The first in the plan's order, so that a lasting failure keeps its message.
	for i, err := range errs {
		if err != nil && !errors.Is(err, errStale) {
			return fmt.Errorf("writing the ClusterSummary for %s: %w", writes[i].New.ClusterID(), err)
		}
	}
	return errStale
}

func (r *reconciler) writeSummary(ctx context.Context, w placement.Write) error {
	summary := w.New.DeepCopy()
	var err error
	switch {
	case w.Old == nil:
		err = r.client.Create(ctx, summary)
	case summary.Spec.Withdraw && !w.Old.Spec.Withdraw:
		err = r.withdraw(ctx, w.Old, summary)
	default:
		err = r.client.Patch(ctx, summary, patchFrom(w.Old))
	}
	switch {
	case err == nil:
		summary.ManagedFields = nil
		r.index.learned(summary, r.Clock.Now())
		return nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		// The cluster is about to go with its namespace.
		return errStale
	case !refused(err):
		r.doubts.Add(1)
	}
	return staleIfOutrun(err)
}

// withdraw makes the first of a summary's last three writes, which come for a whole fleet at once.
// An update costs the API server less than a patch, and one empty entry ends its tracking of fields.
func (r *reconciler) withdraw(ctx context.Context, old, summary *v1alpha1.ClusterSummary) error {
	summary.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	err := r.client.Update(ctx, summary)
	if apierrors.IsConflict(err) {
		return r.client.Patch(ctx, summary, patchFrom(old))
	}
	return err
}

// patchFrom returns a merge patch that applies only to the same object. It names no
// resourceVersion, since status changes all the time and only this controller writes the
// spec; except for OneTime, where a success that is not yet in the cache freezes the spec.
func patchFrom(old *v1alpha1.ClusterSummary) client.Patch {
	base := *old
	base.UID = ""
	if old.Spec.ClusterProfileSpec.SyncMode == v1alpha1.SyncOneTime {
		base.ResourceVersion = ""
	}
	return client.MergeFrom(&base)
}

// refused reports whether the API server answered that it did not make the write.
func refused(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code < http.StatusInternalServerError
}
