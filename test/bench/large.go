package main

import (
	"context"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
)

func (b *bench) large(ctx context.Context) error {
	small, err := b.referenceInstall(ctx)
	if err != nil {
		return err
	}
	floor, err := b.floor(ctx, b.largeClusters)
	if err != nil {
		return err
	}
	var m result
	err = b.withDavit(ctx, b.largeClusters, func(r *rig) (err error) {
		if m, err = r.reportInstall(ctx, floor, 1024); err != nil {
			return err
		}
		growth := float64(b.largeClusters) / float64(b.clusters)
		b.report.atMost("install, CPU per release, times the reference's", ratio(m.cpu, small.cpu)/growth, 1.5)
		// Twice leaves room for timing, and none for a count that follows the fleet's size.
		b.report.atMost("install, profile status writes, times the reference's", m.management.profileStatusWrites/small.management.profileStatusWrites, 2)
		return steps(ctx, r.reportIdle, r.reportJoin, r.reportRestart, r.reportChangeAfterRestart)
	})
	if err != nil {
		return err
	}
	// The scenario is too long for rounds, and a machine's speed drifts, so the floor is measured on both sides of it.
	after, err := b.floor(ctx, b.largeClusters)
	if err == nil {
		b.report.timesAtMost("install, times the floor", m.elapsed, (floor+after)/2, 3)
	}
	return err
}

func (r *rig) reportJoin(ctx context.Context) error {
	joiner := r.size
	if err := r.server(joiner).EnsureNamespace(ctx, clusterName(joiner)); err != nil {
		return err
	}
	r.size++
	m, err := r.measure(ctx, func() error {
		if err := r.register(ctx, joiner, r.server(joiner).Kubeconfig()); err != nil {
			return err
		}
		return r.awaitProvisioned(ctx, r.size, firstVersion, chain...)
	})
	if err != nil {
		return err
	}
	r.report.row("one cluster joins", m, 0)
	r.report.atMost("join, seconds", m.elapsed.Seconds(), 1)
	return nil
}

// reportChangeAfterRestart times a new profile for one cluster, from the moment the process starts.
func (r *rig) reportChangeAfterRestart(ctx context.Context) error {
	r.charts.Publish(fleet.ConfigMapChart("late", firstVersion))
	profile := newProfile("late", r.charts.URL)
	profile.Spec.ClusterSelector = nil
	profile.Spec.ClusterRefs = []v1alpha1.ClusterRef{{Kind: fleet.ManagedCluster, Namespace: clusterNamespace, Name: clusterName(r.size / 2)}}
	if err := r.manager.Stop(); err != nil {
		return err
	}
	m, err := r.measure(ctx, func() error {
		if err := r.manager.Start(ctx); err != nil {
			return err
		}
		if err := r.management.Client.Create(ctx, profile); err != nil {
			return err
		}
		return r.awaitProvisioned(ctx, 1, firstVersion, profile.Name)
	})
	if err != nil {
		return err
	}
	r.report.row("restart, until a change is served", m, 0)
	r.report.atMost("restart, seconds until a new change is served", m.elapsed.Seconds(), 10)
	return nil
}
