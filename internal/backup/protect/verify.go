package protect

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/internal/backup/velero"
	"github.com/davit-dev/davit/internal/digest"
	"github.com/davit-dev/davit/internal/fault"
)

// verifyNext checks the backups that matter and have no verdict: each open
// request's newest, and the newest of all. It waits while a canary is being restored.
func (p *pass) verifyNext(ctx context.Context) error {
	current := p.current()
	var series [][]*velero.Backup
	for _, id := range p.openRequests() {
		series = append(series, answering(current, id))
	}
	for _, backups := range append(series, current) {
		b := first(backups, unchecked, verified)
		if b == nil || stateOf(b) == verified {
			continue
		}
		v, err := p.judge(ctx, b)
		if err != nil {
			return err
		}
		if err := p.saveVerdict(ctx, b, v); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) judge(ctx context.Context, b *velero.Backup) (*verdict, error) {
	restores, err := velero.List[velero.Restore](ctx, p.work.Client, p.labels(backup.ForCanary))
	if err != nil {
		return nil, err
	}
	for _, restore := range restores {
		if !restore.Status.Phase.Ended() && p.Now.Before(restore.CreationTimestamp.Add(stuckAfter)) {
			return nil, fault.Waitf(ReasonVerifying, "waiting for Restore %s", restore.Name)
		}
		// It was started only once the contents had passed.
		if restore.Name == canaryRestoreName(b) {
			return p.judgeCanary(ctx, b, restore)
		}
	}
	if v, err := p.judgeContents(ctx, b); v != nil || err != nil {
		return v, err
	}
	if p.spec.Verify == v1alpha1.VerifyCompleted {
		return p.passed(ctx, b)
	}
	return nil, p.startCanary(ctx, b, restores)
}

// judgeContents returns a verdict only against the backup.
func (p *pass) judgeContents(ctx context.Context, b *velero.Backup) (*verdict, error) {
	// Velero's count is never zero, as it includes the namespaces and Davit's own objects.
	holds, err := p.holdsObjects(ctx, b.Time())
	if err != nil {
		return nil, err
	}
	if !holds || b.Status.Progress.ItemsBackedUp == 0 {
		return refuted(ReasonBackupEmpty, "is empty: there were no objects in %s", strings.Join(p.spec.Namespaces, ", ")), nil
	}
	unknown, err := p.unknownKind(ctx, b.Time(), parseTime(b.Annotations[annotationKindsKnownAt]))
	if unknown == "" {
		return nil, err
	}
	return refuted(ReasonKindsMissing, "may lack the %s: their CRD was too new for Velero to know of it", unknown), nil
}

func (p *pass) passed(ctx context.Context, b *velero.Backup) (*verdict, error) {
	copied, err := p.work.CopiedClaims(ctx, b.Name)
	if err != nil {
		return nil, err
	}
	volumes := int32(len(copied)) + b.Status.VolumeSnapshotsCompleted
	if p.spec.Volumes != v1alpha1.VolumesSnapshotMove {
		volumes += b.Status.CSIVolumeSnapshotsCompleted
	}
	return &verdict{Volumes: volumes}, nil
}

func (p *pass) saveVerdict(ctx context.Context, b *velero.Backup, v *verdict) error {
	v.Format, v.Message = verdictFormat, backup.Scrub(v.Message, p.credential)
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if err := p.work.Patch(ctx, b, velero.Fields{"metadata": velero.Fields{"annotations": velero.Fields{annotationVerdict: string(text)}}}); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, annotationVerdict, string(text))
	return nil
}

func (p *pass) canary() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace,
			Name:      "backup-canary-" + backup.Owner(p.spec.Cluster),
			Labels:    p.labels(backup.ForCanary),
		},
		Data: map[string]string{backup.KeyFormat: "1", "marker": digest.Of(p.uid, p.spec.Cluster)},
	}
}

// keepCanary puts the marker where every backup takes it along.
func (p *pass) keepCanary(ctx context.Context) error {
	if err := p.work.EnsureNamespace(ctx, v1alpha1.SystemNamespace, nil); err != nil || p.spec.Verify == v1alpha1.VerifyCompleted {
		return err
	}
	wanted := p.canary()
	var live corev1.ConfigMap
	err := p.Reader.Get(ctx, client.ObjectKeyFromObject(wanted), &live)
	switch {
	case apierrors.IsNotFound(err):
		err = p.work.Writer.Create(ctx, wanted, velero.FieldOwner)
	case err == nil && (!maps.Equal(live.Data, wanted.Data) || !labels.SelectorFromSet(wanted.Labels).Matches(labels.Set(live.Labels))):
		live.Data, live.Labels = wanted.Data, labels.Merge(live.Labels, wanted.Labels)
		err = p.work.Writer.Update(ctx, &live, velero.FieldOwner)
	}
	if err != nil {
		return fmt.Errorf("keep the canary ConfigMap: %w", err)
	}
	return nil
}

// canaryRestoreName has the UID in it, so that a backup that was synced again is checked again.
func canaryRestoreName(b *velero.Backup) string { return digest.Name(63, "canary-"+b.Name, b.UID) }

// startCanary leaves only the latest canary's Restore, for whoever wants its log.
func (p *pass) startCanary(ctx context.Context, b *velero.Backup, earlier []*velero.Restore) error {
	for _, restore := range earlier {
		if err := p.work.Delete(ctx, restore); err != nil {
			return err
		}
	}
	spec, err := p.work.ScratchRestore(ctx, b.Name, p.labels(backup.ForCanary))
	if err != nil {
		return err
	}
	restore := &velero.Restore{ObjectMeta: metav1.ObjectMeta{Name: canaryRestoreName(b), Labels: p.labels(backup.ForCanary)}, Spec: spec}
	if err := p.work.Create(ctx, restore); err != nil {
		return err
	}
	return fault.Waitf(ReasonVerifying, "waiting for Restore %s", restore.Name)
}

func (p *pass) judgeCanary(ctx context.Context, b *velero.Backup, restore *velero.Restore) (*verdict, error) {
	if !restore.Status.Succeeded() {
		return refuted(ReasonCanaryFailed, "could not be restored from: Restore %s is %s", restore.Name, restore.Status.Outcome()), nil
	}
	copies, err := p.work.ScratchCopies(ctx, restore.Name)
	switch {
	case err != nil:
		return nil, err
	case len(copies) == 0:
		return refuted(ReasonCanaryFailed, "lacks the canary: Restore %s completed and brought nothing back", restore.Name), nil
	case !maps.Equal(copies[0].Data, p.canary().Data):
		return refuted(ReasonCanaryFailed, "gave back a canary with other content, in Restore %s", restore.Name), nil
	}
	return p.passed(ctx, b)
}
