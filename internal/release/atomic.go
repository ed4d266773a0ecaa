package release

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	helmrelease "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/davit-dev/davit/internal/fault"
)

// undo takes back the rejected last revision. Each step carries the rejected
// label and the cause along, so that it resumes after a crash and is not retried.
func (o *operation) undo(ctx context.Context) (err error) {
	if o.base().number == 0 {
		o.result.Retained, err = o.uninstall(ctx, true)
	} else {
		err = o.rollBack(ctx)
	}
	if err != nil {
		return fmt.Errorf("undoing the failed release: %w", err)
	}
	return o.reportRejection(ctx)
}

func (o *operation) rollBack(ctx context.Context) error {
	prior, err := o.footprint(ctx)
	if err != nil {
		return err
	}
	objects, err := o.objectsOf(ctx, o.base().number)
	if err != nil {
		return err
	}
	rec, err := o.rollbackRecord(ctx)
	if err != nil {
		return err
	}
	rec.annex.Leftovers = prior.leftovers(objects)
	if err := o.unlock(ctx, rec); err != nil {
		return err
	}
	if err := o.save(ctx, rec); err != nil {
		return err
	}
	o.result.Changed = true
	if err := o.runHooks(ctx, rec, helmrelease.HookPreRollback); err != nil {
		return err
	}
	if err := o.apply(ctx, rec, objects, prior, false); err != nil {
		return err
	}
	if err := o.prune(ctx, rec, objects, prior); err != nil {
		return err
	}
	if err := o.runHooks(ctx, rec, helmrelease.HookPostRollback); err != nil {
		return err
	}
	return o.complete(ctx, rec, rec.Info.Description)
}

// rollbackRecord copies the last revision that succeeded.
func (o *operation) rollbackRecord(ctx context.Context) (*record, error) {
	base, last := o.base(), o.last()
	good, err := o.load(ctx, base.number)
	if err != nil {
		return nil, err
	}
	bad, err := o.load(ctx, last.number)
	if err != nil {
		return nil, err
	}
	copied, info := *good.Release, *good.Info
	copied.Info, copied.Labels = &info, maps.Clone(good.Labels)
	rec := &record{Release: &copied, annex: good.annex}
	rec.Version, info.LastDeployed = last.number+1, helmtime.Time{Time: o.clock.Now()}
	description := fmt.Sprintf("Rollback to %d: %s", base.number, bad.Info.Description)
	if last.phase() == phaseRollingBack {
		rec.Version, description = last.number, bad.Info.Description
	}
	rec.enter(helmrelease.StatusPendingRollback, phaseRollingBack, description)
	for _, label := range []string{labelDigest, labelChartVersion, labelLookups} {
		rec.setLabel(label, base.mark(label))
	}
	rec.setLabel(labelOwner, o.Owner)
	rec.setLabel(labelRevision, strconv.Itoa(rec.Version))
	rec.setLabel(labelRejected, last.mark(labelRejected))
	return rec, nil
}

func (o *operation) reportRejection(ctx context.Context) error {
	rec, err := o.load(ctx, o.last().number)
	if err != nil {
		return err
	}
	undone := "upgrade"
	if rec.Info.Status == helmrelease.StatusUninstalled {
		undone = "install"
	}
	return fault.Invalidf(ReasonRolledBack, "atomic undid the %s, and tries again when the chart, values or options change: %s", undone, rec.Info.Description)
}
