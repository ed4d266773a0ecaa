package summary

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
)

// checkRestore holds a profile while a ClusterRestore brings back the data that it would start without.
func (t *turn) checkRestore(ctx context.Context) (v verdict, stop bool, err error) {
	restores, err := backup.Restores(ctx, t.client, t.live, t.work.cluster, t.work.held)
	if err != nil {
		return verdict{}, true, err
	}
	if t.work.held = backup.CurrentRestore(t.work.cluster, restores) != nil; !t.work.held {
		return verdict{}, false, nil
	}
	// A sibling that arrives may need this profile.
	t.board.update(func() { t.work.waiting = true })
	siblings, err := t.peers.OnCluster(ctx, t.summary.ClusterID())
	if err != nil {
		return verdict{}, true, err
	}
	restore := backup.HeldBy(t.summary, restores, siblings)
	if restore == nil {
		return verdict{}, false, nil
	}
	// As with a pause, a running job may finish.
	if !t.pool.State(t.work.key).Running {
		t.cancel()
	}
	// A restore that only the live list shows ends with no event.
	t.requeueAt(t.now.Add(longRetry))
	v = t.waiting(backup.ReasonRestoring, "waiting for ClusterRestore "+restore.Name+" to end")
	v.interim = true
	return v, true, nil
}

func (r *Reconciler) restoredOnto(_ context.Context, changed client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, key := range r.board.keysOn(changed.(*v1alpha1.ClusterRestore).TargetID()) {
		requests = append(requests, reconcile.Request{NamespacedName: key})
	}
	return requests
}
