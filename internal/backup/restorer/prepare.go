package restorer

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/internal/backup/velero"
	"github.com/davit-dev/davit/internal/digest"
	"github.com/davit-dev/davit/internal/fault"
)

// prepare waits until the first wave can start, and then writes the plan into status.
func (p *pass) prepare(ctx context.Context) error {
	if err := validate(p.spec); err != nil {
		return err
	}
	if err := p.resolveSource(ctx); err != nil {
		return err
	}
	if err := p.detachEarlier(ctx); err != nil {
		return err
	}
	// The source is attached first, so that Velero's sync runs while the profiles are deployed.
	b, sourceErr := p.findBackup(ctx)
	if sourceErr != nil && !fault.IsWaiting(sourceErr) {
		return sourceErr
	}
	if err := p.awaitProfiles(ctx); err != nil {
		return err
	}
	if sourceErr != nil {
		return sourceErr
	}
	if err := p.awaitQuiet(ctx); err != nil {
		return err
	}
	return p.plan(b)
}

func validate(spec *v1alpha1.ClusterRestoreSpec) error {
	names := slices.Concat(spec.Namespaces, slices.Sorted(maps.Keys(spec.NamespaceMapping)), slices.Sorted(maps.Values(spec.NamespaceMapping)))
	for _, name := range names {
		if name == spec.VeleroNamespace || name == v1alpha1.SystemNamespace {
			return failf(ReasonInvalid, "namespace %s is never restored, nor restored into", name)
		}
		if len(validation.IsDNS1123Label(name)) > 0 {
			return failf(ReasonInvalid, "%q in namespaceMapping is not the name of a namespace", name)
		}
	}
	return nil
}

func (p *pass) awaitProfiles(ctx context.Context) error {
	for _, name := range p.spec.After {
		summary, err := p.summaryOf(ctx, name)
		switch {
		case err != nil:
			return err
		case summary == nil:
			return fault.Waitf(ReasonProfilePending, "waiting for profile %s, which is not placed on the target", name)
		case !summary.Provisioned() || summary.Spec.ClusterProfileSpec.SyncMode == v1alpha1.SyncDryRun:
			return fault.Waitf(ReasonProfilePending, "waiting for profile %s to be Provisioned on the target", name)
		}
	}
	return nil
}

// summaryOf returns the target's summary of the ClusterProfile, or else the Profile, of that name.
func (p *pass) summaryOf(ctx context.Context, name string) (*v1alpha1.ClusterSummary, error) {
	for _, kind := range []v1alpha1.ProfileKind{v1alpha1.KindClusterProfile, v1alpha1.KindProfile} {
		key := client.ObjectKey{Namespace: p.Restore.Namespace, Name: v1alpha1.SummaryName(v1alpha1.ProfileID{Kind: kind, Name: name}, p.work.Cluster)}
		var summary v1alpha1.ClusterSummary
		switch err := p.Summaries.Get(ctx, key, &summary); {
		case err == nil:
			return &summary, nil
		case client.IgnoreNotFound(err) != nil:
			return nil, fmt.Errorf("read the summary of profile %s: %w", name, err)
		}
	}
	return nil, nil
}

// awaitQuiet waits until the target's BackupConfig has taken note of the restore, so that no backup catches it half done.
func (p *pass) awaitQuiet(ctx context.Context) error {
	schedules, err := p.work.Schedules(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(schedules, func(s *velero.Schedule) bool { return !s.Spec.Paused }); i >= 0 {
		return fault.Waitf(ReasonSchedulesRunning, "waiting for Velero Schedule %s to be paused", schedules[i].Name)
	}
	return p.work.AwaitOwnRuns(ctx)
}

func (p *pass) plan(b *velero.Backup) error {
	for _, namespace := range p.spec.Namespaces {
		if !b.Covers(namespace) {
			return failf(ReasonBackupUnusable, "backup %s does not hold namespace %s", b.Name, namespace)
		}
	}
	plan, err := backup.PlanOf(b)
	if err != nil {
		return failf(ReasonBackupUnusable, "%w", err)
	}
	for _, name := range waveNames(plan.Orders, p.spec.Waves) {
		p.status.Waves = append(p.status.Waves, v1alpha1.WaveStatus{
			Name:    name,
			Phase:   v1alpha1.RestoreWaiting,
			Restore: digest.Name(63, p.Restore.Name+"-"+name, p.Restore.UID, name),
		})
	}
	p.status.ClusterUID = string(p.Conn.SystemUID())
	return fault.Waitf(ReasonWaveRunning, "starting the first of %d waves", len(p.status.Waves))
}
